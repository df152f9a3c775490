// Package lease defines the messages between two levels of the distributed
// deque. They are part of the protocol: add fields, and never renumber one.
package lease

import (
	"fmt"
	"time"
)

// ID names one state of one piece. Every change to a piece retires its ID, and
// an ID is never reused.
type ID struct {
	_      struct{} `cbor:",toarray"`
	Origin uint64
	Serial uint64
}

func (id ID) String() string { return fmt.Sprintf("%x.%d", id.Origin, id.Serial) }

// Mint issues IDs. Origin must be random, so that no two processes share it.
type Mint struct {
	Origin uint64
	serial uint64
}

// Next returns a new ID.
func (m *Mint) Next() ID {
	m.serial++
	return ID{Origin: m.Origin, Serial: m.serial}
}

// State is what a report says of one node.
type State uint8

// The states of a reported node.
const (
	Kept  State = iota // work that the reporter goes on with
	Given              // work for anyone
	Open               // split into the next Parts subtrees
	Done               // finished
)

// Node is one piece in a report or a grant.
type Node struct {
	ID    ID    `cbor:"1,keyasint"`
	State State `cbor:"2,keyasint,omitempty"`
	Parts int   `cbor:"3,keyasint,omitempty"`
	// Data is the work, the result of a Done node, or the recipe of an Open one.
	// The parts' results followed by the recipe make the work that joins them.
	// An Open node with no recipe needs no join.
	Data    []byte   `cbor:"4,keyasint,omitempty"`
	Trouble *Trouble `cbor:"5,keyasint,omitempty"`
	// Mute marks a backup copy: for this long its slot reports nothing but the
	// end, so that it can't displace a holder that is about to finish.
	Mute time.Duration `cbor:"6,keyasint,omitempty"`
	// Holder is set only in a snapshot.
	Holder string `cbor:"7,keyasint,omitempty"`
	// Stolen marks a grant of what another slot or host had published.
	Stolen bool `cbor:"8,keyasint,omitempty"`
	// Priority is set only on a root at the home, and holds for its whole tree. Higher ones go first.
	Priority int `cbor:"9,keyasint,omitempty"`
}

// Trouble is the record of a piece that has crashed slots.
type Trouble struct {
	// Suspicion rises with each crash; package guest gives the steps their meaning.
	Suspicion int `cbor:"1,keyasint,omitempty"`
	// Survived counts the calls that succeeded before the last crash.
	Survived int     `cbor:"2,keyasint,omitempty"`
	Last     Failure `cbor:"3,keyasint"`
	// Fresh says that the piece is on its way up from a crash.
	Fresh bool `cbor:"4,keyasint,omitempty"`
	// Tried names the children, at any level, that it has crashed under.
	Tried []string `cbor:"5,keyasint,omitempty"`
	// Memory, unless zero, is the largest limit of a slot that it has crashed.
	Memory int64 `cbor:"6,keyasint,omitempty"`
}

// Yield is what work produced on its way. It counts only if its Update applies.
type Yield struct {
	// Outputs and Failures are sequences of encoded results and Failures.
	Outputs  []byte `cbor:"1,keyasint,omitempty"`
	Failures []byte `cbor:"2,keyasint,omitempty"`
	// Fatal ends the job.
	Fatal  *Failure `cbor:"3,keyasint,omitempty"`
	Leaves uint64   `cbor:"4,keyasint,omitempty"`
	// Share estimates the fraction of the job that was finished.
	Share float64 `cbor:"5,keyasint,omitempty"`
	// Longest is the time that the slowest of the leaves took.
	Longest time.Duration `cbor:"6,keyasint,omitempty"`
	// Commits are of the leaves that held locks. Others are waiting, so they travel at once.
	Commits []Commit `cbor:"7,keyasint,omitempty"`
	// Credits ride with the work, and so count once.
	Credits []Credit `cbor:"8,keyasint,omitempty"`
	// Withdrawn has the positions of a pool's items that its home has taken out. No child can say that.
	Withdrawn []int `cbor:"-"`
}

// Credit is one host's part in some work. The host's broker fills in who that is.
type Credit struct {
	Host   string        `cbor:"1,keyasint,omitempty"`
	Name   string        `cbor:"2,keyasint,omitempty"`
	Leaves uint64        `cbor:"3,keyasint,omitempty"`
	Busy   time.Duration `cbor:"4,keyasint,omitempty"` // of its slots
}

// Add merges more into y.
func (y *Yield) Add(more Yield) {
	y.Outputs = append(y.Outputs, more.Outputs...)
	y.Failures = append(y.Failures, more.Failures...)
	y.Commits = append(y.Commits, more.Commits...)
	y.Withdrawn = append(y.Withdrawn, more.Withdrawn...)
	for _, c := range more.Credits {
		if n := len(y.Credits); n > 0 && y.Credits[n-1].Host == c.Host {
			y.Credits[n-1].Leaves += c.Leaves
			y.Credits[n-1].Busy += c.Busy
		} else {
			y.Credits = append(y.Credits, c)
		}
	}
	y.Leaves += more.Leaves
	y.Share += more.Share
	y.Longest = max(y.Longest, more.Longest)
	if y.Fatal == nil {
		y.Fatal = more.Fatal
	}
}

// Streamed is the number of bytes in y that the client is waiting for.
func (y *Yield) Streamed() int { return len(y.Outputs) + len(y.Failures) }

// Update replaces the piece ID by Tree, given in preorder. With no Tree it
// hands the piece back unchanged.
type Update struct {
	ID    ID     `cbor:"1,keyasint"`
	Tree  []Node `cbor:"2,keyasint,omitempty"`
	Yield Yield  `cbor:"3,keyasint"`
}

// NodeCost is the memory charged for a node beyond its data.
const NodeCost = 256

// Size is the memory that u is charged for.
func (u *Update) Size() int {
	size := NodeCost + u.Yield.Streamed()
	for _, n := range u.Tree {
		size += NodeCost + len(n.Data)
	}
	for _, c := range u.Yield.Commits {
		size += WritesSize(c.Writes)
	}
	return size
}

// Crashed reports whether u only says that its piece crashed a slot.
func (u *Update) Crashed() bool {
	return len(u.Tree) == 1 && u.Tree[0].State == Given && u.Tree[0].Trouble != nil && u.Tree[0].Trouble.Fresh
}

// Change is one step of a home's ledger: a new root, an update that applied
// (without its yield), or a lease. Holder has what was kept or leased.
type Change struct {
	Root   *Node   `cbor:"1,keyasint,omitempty"`
	Update *Update `cbor:"2,keyasint,omitempty"`
	Lease  *ID     `cbor:"3,keyasint,omitempty"`
	Holder string  `cbor:"4,keyasint,omitempty"`
}

// Size is the memory that c is charged for.
func (c *Change) Size() int {
	switch {
	case c.Root != nil:
		return NodeCost + len(c.Root.Data)
	case c.Update != nil:
		return c.Update.Size()
	}
	return NodeCost
}

// Status is a child's appetite. It ends each batch of reports.
type Status struct {
	// Want is how many pieces the child could start, having received Got grants on this link.
	Want int    `cbor:"1,keyasint,omitempty"`
	Got  uint64 `cbor:"2,keyasint,omitempty"`
	// Spare is how many steals would find work, at least.
	Spare int `cbor:"3,keyasint,omitempty"`
	// Answered is how many open steals are over, with a piece or without.
	Answered int `cbor:"4,keyasint,omitempty"`
	// Held lists all that the child holds. It is set in the first Status on a link.
	Held []ID `cbor:"5,keyasint,omitempty"`
	// Steals and Requeued count what happened below since the last Status.
	Steals   uint32 `cbor:"6,keyasint,omitempty"`
	Requeued uint32 `cbor:"7,keyasint,omitempty"`
	// Missed counts the steals that found nothing, here and below.
	Missed uint32 `cbor:"8,keyasint,omitempty"`
	// Stakes are those that have changed. The first Status on a link has all.
	Stakes []Stake `cbor:"9,keyasint,omitempty"`
}

// Stake is the unreported work in a piece whose leaf is long. It stands, and grows unless it is frozen, until
// another replaces it or the lease ends.
type Stake struct {
	ID ID `cbor:"1,keyasint"`
	// Ran is for how long the leaf has run. Zero says that its work is lost, so that nothing is at stake.
	Ran time.Duration `cbor:"2,keyasint,omitempty"`
	// Speed, unless zero, is that of its slot, in percent of a usual core.
	Speed int `cbor:"3,keyasint,omitempty"`
	// Frozen says that the leaf stands still in its host's memory.
	Frozen bool `cbor:"4,keyasint,omitempty"`
}

// Report travels from a child to its parent.
type Report struct {
	// Seq numbers the reports that carry an Update.
	Seq    uint64  `cbor:"1,keyasint,omitempty"`
	Update *Update `cbor:"2,keyasint,omitempty"`
	Status *Status `cbor:"3,keyasint,omitempty"`
}

// Order travels from a parent to a child, which obeys it in field order.
type Order struct {
	Revoke []ID   `cbor:"1,keyasint,omitempty"`
	Ack    uint64 `cbor:"2,keyasint,omitempty"`
	Grant  *Node  `cbor:"3,keyasint,omitempty"`
	Steal  bool   `cbor:"4,keyasint,omitempty"`
	// Check asks for a piece back if its grant never arrived.
	Check *ID `cbor:"5,keyasint,omitempty"`
	// Pace, unless zero, is how often to checkpoint from now on.
	Pace time.Duration `cbor:"6,keyasint,omitempty"`
}
