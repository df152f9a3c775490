package deque

import (
	"cmp"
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
	state   lease.State // Kept stands for all work, whether pending or held
	data    []byte
	trouble *lease.Trouble

	root       *root
	parent     *piece
	index      int // in parent.parts
	parts      []*piece
	unfinished int // parts that aren't done

	// Work is in a queue or has a holder, never both. Only held work has backups.
	queue        *queue
	older, newer *piece
	holder       *child
	heldAt       int // in holder.held
	backups      []*child
	past         []string // its latest holders, who may claim it again after a disconnection

	since    time.Duration // it was leased, or came back from a crash
	mute     time.Duration // in a relay, if this is a backup copy
	backedUp int
	isJoin   bool // see Take
	stolen   bool // on its way to its next holder
}

func (p *piece) node() lease.Node {
	return lease.Node{ID: p.id, State: p.state, Parts: len(p.parts), Data: p.data, Trouble: p.trouble}
}

func (p *piece) size() int       { return lease.NodeCost + len(p.data) }
func (p *piece) isWork() bool    { return p.state == lease.Kept || p.state == lease.Given }
func (p *piece) needsJoin() bool { return len(p.data) > 0 }

// all yields p's subtree in preorder. It doesn't recurse: trees can be very deep.
func (p *piece) all() iter.Seq[*piece] {
	return func(yield func(*piece) bool) {
		for stack := []*piece{p}; len(stack) > 0; {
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

// root is one tree of the ledger. In a relay it is a piece that the relay holds.
type root struct {
	id    lease.ID // the name that the parent knows
	top   *piece   // nil once the tree is uprooted
	yield lease.Yield
	dirty int // the size of its changes since the parent last heard of it
}

// ledger keeps the shape of the trees. It knows nothing of queues or children.
type ledger struct {
	pieces map[lease.ID]*piece
	roots  map[lease.ID]*root
	size   int
}

func newLedger() ledger {
	return ledger{pieces: map[lease.ID]*piece{}, roots: map[lease.ID]*root{}}
}

func (g *ledger) add(n lease.Node, r *root) *piece {
	p := &piece{id: n.ID, state: n.State, data: n.Data, trouble: n.Trouble, mute: n.Mute, stolen: n.Stolen, root: r}
	if p.isWork() {
		p.state = lease.Kept
	}
	g.pieces[p.id] = p
	g.size += p.size()
	return p
}

func (g *ledger) forget(p *piece) {
	delete(g.pieces, p.id)
	g.size -= p.size()
}

// plant starts a tree from a piece of work.
func (g *ledger) plant(n lease.Node) *piece {
	n.State = lease.Kept
	p := g.add(n, nil)
	g.replant(p)
	return p
}

// replant makes p, whose tree has been uprooted, a tree of its own.
func (g *ledger) replant(p *piece) {
	p.parent, p.root = nil, &root{id: p.id, top: p}
	g.roots[p.id] = p.root
}

// sortedRoots keeps runs repeatable.
func (g *ledger) sortedRoots() []lease.ID {
	return slices.SortedFunc(maps.Keys(g.roots), func(a, b lease.ID) int {
		return cmp.Or(cmp.Compare(a.Origin, b.Origin), cmp.Compare(a.Serial, b.Serial))
	})
}

func (g *ledger) uproot(r *root) {
	delete(g.roots, r.id)
	r.top = nil
}

// substitute puts next where old stands.
func substitute(old, next *piece) {
	next.parent, next.index = old.parent, old.index
	if old.parent == nil {
		old.root.top = next
	} else {
		old.parent.parts[old.index] = next
	}
}

var errMalformed = errors.New("the report's tree is malformed")

// checkShape accepts a complete preorder tree in which each open node still
// waits for a part, and only joins keep results.
func checkShape(tree []lease.Node) error {
	var finished []bool // for each subtree still without a parent; the first part is last
	for _, n := range slices.Backward(tree) {
		switch n.State {
		case lease.Kept, lease.Given, lease.Done:
		case lease.Open:
			if n.Parts < 1 || n.Parts > len(finished) {
				return errMalformed
			}
			parts := finished[len(finished)-n.Parts:]
			if !slices.Contains(parts, false) || len(n.Data) == 0 && (n.Parts < 2 || slices.Contains(parts, true)) {
				return errMalformed
			}
			finished = finished[:len(finished)-n.Parts]
		default:
			return errMalformed
		}
		finished = append(finished, n.State == lease.Done)
	}
	if len(finished) != 1 {
		return errMalformed
	}
	return nil
}

// fresh reports whether tree's IDs differ from each other and from the ledger's.
func (g *ledger) fresh(tree []lease.Node) bool {
	seen := make(map[lease.ID]bool, len(tree))
	for _, n := range tree {
		if seen[n.ID] || g.pieces[n.ID] != nil || g.roots[n.ID] != nil {
			return false
		}
		seen[n.ID] = true
	}
	return true
}

// graft replaces the leaf old by a checked tree, and returns the tree's pieces in its order.
func (g *ledger) graft(old *piece, tree []lease.Node) []*piece {
	pieces := make([]*piece, len(tree))
	var orphans []*piece
	for i, n := range slices.Backward(tree) {
		p := g.add(n, old.root)
		for n.State == lease.Open && len(p.parts) < n.Parts {
			part := orphans[len(orphans)-1]
			orphans = orphans[:len(orphans)-1]
			part.parent, part.index = p, len(p.parts)
			p.parts = append(p.parts, part)
			if part.state != lease.Done {
				p.unfinished++
			}
		}
		pieces[i], orphans = p, append(orphans, p)
	}
	g.forget(old)
	substitute(old, pieces[0])
	return pieces
}

// settle takes in that p, which has a parent, is done. It returns the join that
// this makes ready, if any.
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
	substitute(p, last)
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
// them. Ancestors that wait for it alone come along, so a chain is one step.
func (g *ledger) collapse(p *piece) *piece {
	size := joinSize(p)
	for p.parent != nil && p.parent.needsJoin() && p.parent.unfinished == 1 {
		more := joinSize(p.parent) - len(p.data)
		if size+more > chainSize {
			break
		}
		p, size = p.parent, size+more
	}
	// Postorder: each piece's parts, then its recipe. Built here in reverse.
	work := make([]byte, size)
	for stack := []*piece{p}; len(stack) > 0; {
		next := stack[len(stack)-1]
		stack = append(stack[:len(stack)-1], next.parts...)
		size -= len(next.data)
		copy(work[size:], next.data)
		g.forget(next)
	}
	join := g.add(lease.Node{ID: p.id, Data: work}, p.root)
	substitute(p, join)
	return join
}

func joinSize(p *piece) int {
	size := len(p.data)
	for _, part := range p.parts {
		size += len(part.data)
	}
	return size
}
