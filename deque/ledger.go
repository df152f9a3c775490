package deque

import (
	"errors"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/limit"
)

// piece is a node of the ledger.
type piece struct {
	id      lease.ID
	state   lease.State    // Kept stands for all work, whether pending or held
	data    []byte         // the work, the result of a Done piece, or the recipe of an Open one
	trouble *lease.Trouble // nil unless the piece has crashed a slot

	// priority is that of the piece's root. It is zero except in a home that ranks its work.
	priority int

	// The piece's place in its tree.
	root       *root
	parent     *piece
	index      int // its index in parent.parts
	parts      []*piece
	unfinished int // how many of its parts aren't done

	// Work is in a queue or has a holder, never both. Only held work has backups.
	queue        *queue
	older, newer *piece // its neighbours in the queue
	holder       *child
	heldIndex    int // its index in holder.held
	backups      []*child
	stakes       []*stake // one for each holder, or none unless its leaf is long
	pastHolders  []string // its latest holders, oldest first, who may claim it again after a disconnection

	since           time.Duration // when it was last leased, or queued after a crash
	mute            time.Duration // in a relay that was granted the piece as a backup copy, that grant's Mute
	backupsGiven    int           // how many backup copies of it have been granted in all
	hasCrashedAside bool          // one of several holders has crashed on it, which didn't count against it
	isJoin          bool          // Decide made the piece from its parts' results
	publisher       *child        // in a home that ranks its work, the child that gave the piece up
	stolen          bool          // its next grant is to be marked as a steal
}

func (p *piece) node() lease.Node {
	return lease.Node{ID: p.id, State: p.state, Parts: len(p.parts), Data: p.data, Trouble: p.trouble}
}

// size is the memory that p is charged for.
func (p *piece) size() int { return lease.NodeCost + len(p.data) }

// isWork reports whether p is a leaf of the ledger that has yet to be computed.
func (p *piece) isWork() bool { return p.state == lease.Kept || p.state == lease.Given }

// needsJoin reports whether the open piece p has a recipe, which will need its parts' results.
func (p *piece) needsJoin() bool { return len(p.data) > 0 }

// all yields p's subtree in preorder. It doesn't recurse: trees can be very deep.
func (p *piece) all() iter.Seq[*piece] {
	return func(yield func(*piece) bool) {
		stack := []*piece{p}
		for len(stack) > 0 {
			next := stack[len(stack)-1]
			stack = stack[:len(stack)-1]
			for _, part := range slices.Backward(next.parts) {
				stack = append(stack, part)
			}
			if !yield(next) {
				return
			}
		}
	}
}

// root is one tree of the ledger. In a relay it grows from a piece that the relay holds.
type root struct {
	id  lease.ID // the ID by which the parent level knows the tree
	top *piece   // nil once the tree has left the ledger

	// In a relay, what the parent hasn't heard of: the tree's results, and the bytes of its changes.
	yield lease.Yield
	dirty int
}

// removed reports whether the tree has left the ledger.
func (r *root) removed() bool { return r.top == nil }

// ledger keeps the shape of the trees. It knows nothing of queues or children.
type ledger struct {
	pieces map[lease.ID]*piece
	roots  map[lease.ID]*root
	size   int // the memory that all pieces are charged for
}

func newLedger() ledger {
	return ledger{pieces: map[lease.ID]*piece{}, roots: map[lease.ID]*root{}}
}

// add enters a piece of the tree r. The caller links it to its parent and its parts.
func (g *ledger) add(n lease.Node, r *root) *piece {
	p := &piece{id: n.ID, state: n.State, data: n.Data, trouble: n.Trouble, mute: n.Mute, stolen: n.Stolen, root: r}
	if p.isWork() {
		p.state = lease.Kept
	}
	g.pieces[p.id] = p
	g.size += p.size()
	return p
}

// forget is the reverse of add.
func (g *ledger) forget(p *piece) {
	delete(g.pieces, p.id)
	g.size -= p.size()
}

// addRoot starts a tree from a piece of work.
func (g *ledger) addRoot(n lease.Node) *piece {
	n.State = lease.Kept
	p := g.add(n, nil)
	p.priority = n.Priority
	g.makeRoot(p)
	return p
}

// makeRoot makes p a tree of its own. Any tree that p was in must have been removed.
func (g *ledger) makeRoot(p *piece) {
	p.parent = nil
	p.root = &root{id: p.id, top: p}
	g.roots[p.id] = p.root
}

// removeRoot takes r off the list of trees. The caller forgets its pieces, or makes them roots.
func (g *ledger) removeRoot(r *root) {
	delete(g.roots, r.id)
	r.top = nil
}

// sortedRoots lists the trees in a fixed order, which keeps simulated runs repeatable.
func (g *ledger) sortedRoots() []lease.ID {
	return slices.SortedFunc(maps.Keys(g.roots), compareIDs)
}

// substitute puts next where old stands.
func substitute(old, next *piece) {
	next.parent = old.parent
	next.index = old.index
	if old.parent == nil {
		old.root.top = next
	} else {
		old.parent.parts[old.index] = next
	}
}

var errMalformed = errors.New("the report's tree is malformed")

// checkShape accepts one complete tree in preorder, all of whose open nodes pass validOpen.
func checkShape(tree []lease.Node) error {
	// Read backward, a node comes after its parts. This stack has an entry for each subtree whose
	// parent is yet to come, which says whether the subtree is done.
	var done []bool
	for _, n := range slices.Backward(tree) {
		switch n.State {
		case lease.Kept, lease.Given, lease.Done:
		case lease.Open:
			if n.Parts < 1 || n.Parts > len(done) {
				return errMalformed
			}
			firstPart := len(done) - n.Parts
			if !validOpen(len(n.Data) > 0, done[firstPart:]) {
				return errMalformed
			}
			done = done[:firstPart]
		default:
			return errMalformed
		}
		done = append(done, n.State == lease.Done)
	}
	if len(done) != 1 {
		return errMalformed
	}
	return nil
}

// validOpen reports whether an open node is as settle would leave it. It must still wait for a part.
// With no recipe it has no use for results, so it must have no finished part, and at least two others.
func validOpen(hasRecipe bool, partsDone []bool) bool {
	if hasRecipe {
		return slices.Contains(partsDone, false)
	}
	return len(partsDone) >= 2 && !slices.Contains(partsDone, true)
}

// allNew reports whether tree's IDs differ from each other and from the ledger's.
func (g *ledger) allNew(tree []lease.Node) bool {
	seen := make(map[lease.ID]bool, len(tree))
	for _, n := range tree {
		if seen[n.ID] || g.pieces[n.ID] != nil || g.roots[n.ID] != nil {
			return false
		}
		seen[n.ID] = true
	}
	return true
}

// fits reports whether u replaces work that is in the ledger by a well-formed tree of new pieces.
func (g *ledger) fits(u *lease.Update) bool {
	old := g.pieces[u.ID]
	return old != nil && old.isWork() && checkShape(u.Tree) == nil && g.allNew(u.Tree)
}

// graft replaces the leaf old by a tree that has passed checkShape, and returns the tree's pieces in its order.
func (g *ledger) graft(old *piece, tree []lease.Node) []*piece {
	pieces := make([]*piece, len(tree))
	var orphans []*piece // a stack of the subtrees whose parent is yet to come
	for i, n := range slices.Backward(tree) {
		p := g.add(n, old.root)
		p.priority = old.priority
		for n.State == lease.Open && len(p.parts) < n.Parts {
			p.addPart(orphans[len(orphans)-1])
			orphans = orphans[:len(orphans)-1]
		}
		pieces[i] = p
		orphans = append(orphans, p)
	}
	g.forget(old)
	substitute(old, pieces[0])
	return pieces
}

func (p *piece) addPart(part *piece) {
	part.parent = p
	part.index = len(p.parts)
	p.parts = append(p.parts, part)
	if part.state != lease.Done {
		p.unfinished++
	}
}

// settle tells p's parent that p is done. It returns the join that this makes ready, if any.
func (g *ledger) settle(p *piece) *piece {
	parent := p.parent
	parent.unfinished--
	if !parent.needsJoin() {
		g.prune(p)
		return nil
	}
	if parent.unfinished > 0 {
		return nil
	}
	return g.collapse(parent)
}

// prune removes a finished part that nobody will join, and a parent that is
// left with one part, so that the ledger doesn't grow with the job's age.
func (g *ledger) prune(p *piece) {
	parent := p.parent
	last := parent.parts[len(parent.parts)-1]
	substitute(p, last) // with no join, the parts' order doesn't matter
	parent.parts = parent.parts[:len(parent.parts)-1]
	g.forget(p)
	if len(parent.parts) == 1 {
		g.forget(parent)
		substitute(parent, parent.parts[0])
	}
}

// chainSize is the size past which a join takes on no more of its ancestors.
const chainSize = 4 * limit.Page

// collapse turns an open piece whose parts are all done into the work of joining
// them. Ancestors that wait for that piece alone come along, so a chain is one step.
func (g *ledger) collapse(p *piece) *piece {
	size := joinSize(p)
	for p.parent != nil && p.parent.needsJoin() && p.parent.unfinished == 1 {
		more := joinSize(p.parent) - len(p.data) // p's recipe is counted already
		if size+more > chainSize {
			break
		}
		size += more
		p = p.parent
	}
	// The work is the subtree in postorder: each piece's parts, then its recipe. It is filled in from its end.
	work := make([]byte, size)
	unfilled := size
	stack := []*piece{p}
	for len(stack) > 0 {
		next := stack[len(stack)-1]
		stack = append(stack[:len(stack)-1], next.parts...)
		unfilled -= len(next.data)
		copy(work[unfilled:], next.data)
		g.forget(next)
	}
	join := g.add(lease.Node{ID: p.id, Data: work}, p.root)
	substitute(p, join)
	return join
}

// joinSize is the size of p's recipe and its parts' data.
func joinSize(p *piece) int {
	size := len(p.data)
	for _, part := range p.parts {
		size += len(part.data)
	}
	return size
}
