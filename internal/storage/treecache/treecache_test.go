package treecache

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/javelin/javelin/internal/protocol/task"
	"github.com/javelin/javelin/internal/storage/chunk"
	"github.com/javelin/javelin/internal/storage/tree"
)

// Each of the tests' trees costs a unit. Spare ones may take three quarters of the capacity.
const (
	unit     = leastCost
	capacity = 4 * unit
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// rig is a cache with a broker's chunks.
type rig struct {
	*Cache
	t       *testing.T
	remote  map[task.Hash][]byte
	fetches atomic.Int32
}

func newRig(t *testing.T) *rig {
	r := &rig{t: t, remote: map[task.Hash][]byte{}}
	r.open(t.TempDir(), capacity)
	return r
}

func (r *rig) open(dir string, capacity int64) {
	chunks, err := chunk.Open(r.t.TempDir(), capacity)
	must(r.t, err)
	r.Cache, err = Open(dir, chunks, 0)
	must(r.t, err)
}

func (r *rig) get(_ context.Context, hash task.Hash) ([]byte, error) {
	r.fetches.Add(1)
	return r.remote[hash], nil
}

// want returns a tree of one file, in one chunk.
func (r *rig) want(text string) Want { return r.wantOf(tree.FromBytes(tree.OnlyFile, []byte(text))) }

func (r *rig) wantOf(source tree.Source) Want {
	packer := tree.Packer{Put: func(_ context.Context, c tree.Chunk, data []byte) error {
		r.remote[c.Hash] = data
		return nil
	}}
	packed, err := packer.Pack(r.t.Context(), []tree.Source{source})
	must(r.t, err)
	w, err := WantOf(&packed.Tree)
	must(r.t, err)
	return w
}

func (r *rig) take(room int64, wants ...Want) *Lease {
	r.t.Helper()
	// A context that has ended turns a wait into a failure.
	ended, cancel := context.WithCancel(r.t.Context())
	cancel()
	lease, err := r.Take(ended, wants, room)
	must(r.t, err)
	return lease
}

// unpack returns the path of the tree's file.
func (r *rig) unpack(lease *Lease, w Want) string {
	r.t.Helper()
	folder, err := lease.Unpack(r.t.Context(), w, r.get)
	must(r.t, err)
	return filepath.Join(r.Trees(), folder, FilesFolder, tree.OnlyFile)
}

func (r *rig) use(w Want) string {
	r.t.Helper()
	lease := r.take(0, w)
	defer lease.Release()
	return r.unpack(lease, w)
}

// wantHeld checks the trees on disk by their texts, and the space that the cache has taken from the store of chunks.
func (r *rig) wantHeld(lent int64, texts ...string) {
	r.t.Helper()
	folders, err := os.ReadDir(r.Trees())
	must(r.t, err)
	var got []string
	for _, folder := range folders {
		text, err := os.ReadFile(filepath.Join(r.Trees(), folder.Name(), FilesFolder, tree.OnlyFile))
		must(r.t, err)
		got = append(got, string(text))
	}
	slices.Sort(got)
	if !slices.Equal(got, texts) || r.chunks.Size() != lent {
		r.t.Errorf("it has %q in %d bytes, want %q in %d", got, r.chunks.Size(), texts, lent)
	}
}

func TestATreeIsUnpackedOnceForAllTasks(t *testing.T) {
	r := newRig(t)
	w := r.want("a")
	var tasks sync.WaitGroup
	for range 8 {
		lease := r.take(0, w, w)
		tasks.Go(func() {
			defer lease.Release()
			if _, err := lease.Unpack(t.Context(), w, r.get); err != nil {
				t.Error(err)
			}
		})
	}
	tasks.Wait()
	r.open(r.dir, capacity)
	r.use(w)
	r.wantHeld(unit, "a")
	if r.fetches.Load() != 1 || !r.Has(w.ID) {
		t.Errorf("its chunk was fetched %d times, and the cache has it: %v", r.fetches.Load(), r.Has(w.ID))
	}
}

func TestTheLeastRecentlyUsedTreesMakeRoom(t *testing.T) {
	r := newRig(t)
	for _, text := range []string{"a", "b", "c", "a", "d"} {
		r.use(r.want(text))
	}
	r.wantHeld(3*unit, "a", "c", "d")
	lease := r.take(3 * unit)
	r.wantHeld(capacity, "d")
	lease.Release()
	r.wantHeld(unit, "d")
}

func TestATreeThatATaskHasIsNeverEvicted(t *testing.T) {
	r := newRig(t)
	r.unpack(r.take(0, r.want("a")), r.want("a"))
	for _, text := range []string{"b", "c", "d", "e"} {
		r.use(r.want(text))
	}
	r.Trim(0)
	r.wantHeld(unit, "a")
}

func TestATaskWaitsForRoomAndHoldsNothingMeanwhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		first := r.take(3 * unit)
		wants := []Want{r.want("a")}
		taken := make(chan error, 1)
		go func() {
			_, err := r.Take(t.Context(), wants, unit)
			taken <- err
		}()
		synctest.Wait()
		if len(taken) > 0 {
			t.Fatal("two tasks have more than the capacity")
		}
		r.wantHeld(3 * unit)
		first.Release()
		must(t, <-taken)
		r.wantHeld(2 * unit)
	})
}

func TestATaskThatCouldNeverFitIsRefused(t *testing.T) {
	r := newRig(t)
	_, err := r.Take(t.Context(), []Want{r.want("a")}, 3*unit+1)
	if tooLarge, isIt := errors.AsType[*TooLarge](err); !isIt || *tooLarge != (TooLarge{capacity + 1, capacity}) {
		t.Errorf("got %v", err)
	}
	if _, err := WantOf(&task.Tree{Bytes: -1}); !errors.Is(err, tree.ErrDamaged) {
		t.Errorf("a handle with a negative size: got %v", err)
	}
}

// asModule returns the same tree at a cost of so many units.
func asModule(w Want, units int64) Want {
	w.Derived = units*unit - w.Tree.Disk()
	return w
}

func TestAnInputThatIsAlsoAModuleIsChargedAsAModule(t *testing.T) {
	r := newRig(t)
	input := r.want("a")
	module := asModule(input, 3)
	if got := Cost([]Want{input, module}); got != 3*unit {
		t.Errorf("both cost %d", got)
	}
	r.use(input)
	r.use(module)
	r.wantHeld(3*unit, "a")
	r.open(r.dir, capacity)
	r.wantHeld(3*unit, "a")
}

func TestATaskDoesntWaitForRoomThatItsOwnTreeHasFromEarlier(t *testing.T) {
	r := newRig(t)
	input := r.want("a")
	r.use(asModule(input, 3))
	r.unpack(r.take(3*unit, input), input)
	r.wantHeld(capacity, "a")
}

func TestATreeThatFailsToUnpackLeavesNothing(t *testing.T) {
	r := newRig(t)
	w := r.want("a")
	lease := r.take(0, w)
	lost := func(context.Context, task.Hash) ([]byte, error) { return nil, io.ErrClosedPipe }
	if _, err := lease.Unpack(t.Context(), w, lost); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}
	lease.Release()
	r.wantHeld(0)
	r.use(w)
	r.wantHeld(unit, "a")
}

func TestALinkDoesntPassForAFileThatTheHostWillOpen(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("making a link takes a privilege")
	}
	r := newRig(t)
	volunteers := filepath.Join(t.TempDir(), "private")
	must(t, os.WriteFile(volunteers, []byte("private"), 0o600))
	link := r.wantOf(tree.Source{Entry: tree.Entry{Path: tree.OnlyFile, Kind: tree.Link, Target: volunteers}})
	r.use(link) // a folder may have such a link
	link.IsFile = true
	if _, err := r.take(0, link).Unpack(t.Context(), link, r.get); !errors.Is(err, tree.ErrDamaged) {
		t.Errorf("got %v", err)
	}
	file := r.want("a")
	file.IsFile = true
	r.use(file)
}

func TestARestartRemovesWhatWasLeftHalfDone(t *testing.T) {
	r := newRig(t)
	r.use(r.want("a"))
	unrecorded := filepath.Join(r.use(r.want("b")), "..", "..", recordFile)
	must(t, os.Remove(unrecorded))
	scratch, err := r.NewScratch()
	must(t, err)
	r.open(r.dir, capacity)
	r.wantHeld(unit, "a")
	if _, err := os.Stat(scratch); !os.IsNotExist(err) {
		t.Errorf("a task's folder is still there: %v", err)
	}
}

func TestALoweredLimitEvictsTheOldestAtTheStart(t *testing.T) {
	r := newRig(t)
	for i, text := range []string{"b", "c", "a"} {
		folder := filepath.Join(r.use(r.want(text)), "..", "..")
		must(t, os.Chtimes(folder, time.Time{}, time.Unix(int64(1000-i), 0)))
	}
	r.open(r.dir, 2*unit)
	r.wantHeld(unit, "b")
}

func TestAfterAPowerCutOnlyATornTreeIsFetchedAgain(t *testing.T) {
	r := newRig(t)
	whole, torn := r.want("whole"), r.want("torn")
	for _, w := range []Want{whole, torn} {
		name := filepath.Join(r.use(w), "..", "..", recordFile)
		data, err := os.ReadFile(name)
		must(t, err)
		must(t, os.WriteFile(name, bytes.ReplaceAll(data, []byte(boot()), []byte("an earlier boot")), 0o600))
	}
	must(t, os.WriteFile(r.use(torn), make([]byte, len("torn")), 0o600))
	r.open(r.dir, capacity)
	r.fetches.Store(0)
	r.use(whole)
	r.use(torn)
	r.wantHeld(2*unit, "torn", "whole")
	if r.fetches.Load() != 1 {
		t.Errorf("%d chunks were fetched", r.fetches.Load())
	}
}

func TestACacheThatTheVolunteerClearsIsFilledAgain(t *testing.T) {
	r := newRig(t)
	r.use(r.want("a"))
	must(t, os.RemoveAll(r.dir))
	r.use(r.want("a"))
	r.wantHeld(unit, "a")
}
