package command

import (
	"context"
	"errors"
	"path"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/javelin/javelin/internal/protocol/task"
	"github.com/javelin/javelin/internal/storage/tree"
	"github.com/javelin/javelin/internal/storage/treecache"
)

// compiledSize is about how many times larger a module's machine code is.
const compiledSize = 6

// needs are the trees of one task.
type needs struct {
	mounts []task.Mount
	wants  []treecache.Want
	// moduleTree is nil if the task runs natively. module is its folder, once that is unpacked.
	moduleTree *task.Tree
	module     string

	isAtHand bool
	folders  map[*task.Tree]string
}

var errNotForThisHost = errors.New("its command is a native program, which this host doesn't run")

func (r *Runner) needsOf(j *job) (*needs, error) {
	n := &needs{mounts: j.Mounts(), folders: map[*task.Tree]string{}}
	if isNative := j.Software.Platform != "" && j.Software.Platform == r.Platform; !isNative {
		if j.Software.Module == nil {
			return nil, errNotForThisHost
		}
		n.moduleTree = j.Software.Module
		n.mounts = slices.DeleteFunc(n.mounts, func(m task.Mount) bool { return m.IsNative })
	}
	uses := []task.Mount{{Tree: j.Stdin, IsFile: true}, {Tree: n.moduleTree, IsFile: true}}
	for _, use := range append(uses, n.mounts...) {
		t := use.Tree
		if t == nil {
			continue
		}
		want, err := r.wantOf(j.plan, t)
		if err != nil {
			return nil, err
		}
		// The host opens or mounts such a tree's only entry, which as a link could lead to a file of the volunteer's.
		want.IsFile = use.IsFile
		if t == n.moduleTree {
			want.Derived = compiledSize * t.Bytes
		}
		n.wants = append(n.wants, want)
	}
	return n, nil
}

// wantOf works out a plan's own trees only once.
func (r *Runner) wantOf(plan *task.Plan, t *task.Tree) (treecache.Want, error) {
	if r.plan != plan {
		r.plan = plan
		r.lasting = map[*task.Tree]treecache.Want{}
		for _, t := range plan.Trees() {
			if want, err := treecache.WantOf(t); err == nil {
				r.lasting[t] = want
			}
		}
	}
	if want, isPlans := r.lasting[t]; isPlans {
		return want, nil
	}
	return treecache.WantOf(t)
}

// areAtHand reports whether no tree has to be fetched.
func (n *needs) areAtHand(cache *treecache.Cache) bool {
	n.isAtHand = !slices.ContainsFunc(n.wants, func(w treecache.Want) bool { return !w.Tree.IsInline() && !cache.Has(w.ID) })
	return n.isAtHand
}

func (n *needs) unpack(ctx context.Context, lease *treecache.Lease, get tree.Getter) error {
	const treesAtOnce = 4
	var mu sync.Mutex
	workers, ctx := errgroup.WithContext(ctx)
	workers.SetLimit(treesAtOnce)
	var err error
	for _, w := range n.wants {
		unpack := func() error {
			folder, err := lease.Unpack(ctx, w, get)
			mu.Lock()
			defer mu.Unlock()
			n.folders[w.Tree] = folder
			return err
		}
		if !n.isAtHand {
			workers.Go(unpack)
		} else if err == nil {
			err = unpack()
		}
	}
	err = errors.Join(err, workers.Wait())
	n.module = n.folders[n.moduleTree]
	return err
}

// folderOf returns the path of a tree's entries, within the host's trees.
func (n *needs) folderOf(t *task.Tree) string { return path.Join(n.folders[t], treecache.FilesFolder) }

// fileOf returns that of its only file, or nothing for no tree.
func (n *needs) fileOf(t *task.Tree) string {
	if t == nil {
		return ""
	}
	return path.Join(n.folderOf(t), tree.OnlyFile)
}
