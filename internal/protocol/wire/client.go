package wire

import (
	"github.com/javelin/javelin/internal/protocol/activity"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/mail"
)

// Request opens a client's stream.
type Request struct {
	// Upload gets a Receipt. If that says so, the guest's bytes follow, and another Receipt.
	Upload *Guest `cbor:"1,keyasint,omitempty"`
	// Open starts a job, or attaches to it. FromClient and ToClient messages follow.
	Open *Open `cbor:"2,keyasint,omitempty"`
	// Chunk has the same number as in a Fetch, so that all members ask alike.
	Chunk *Chunk `cbor:"3,keyasint,omitempty"`
	// ReadBack gets Values, up to the Last.
	ReadBack *ReadBack `cbor:"4,keyasint,omitempty"`
}

// ReadBack asks for the changed cells of a job that has ended, from one on.
type ReadBack struct {
	Job  JobID      `cbor:"1,keyasint"`
	From lease.Cell `cbor:"2,keyasint,omitempty"`
}

// Values are some of those cells, in order.
type Values struct {
	Refusal *Refusal      `cbor:"1,keyasint,omitempty"`
	Writes  []lease.Write `cbor:"2,keyasint,omitempty"`
	Last    bool          `cbor:"3,keyasint,omitempty"`
}

// The reasons for a refusal that a client acts on.
const (
	ReasonLost     = "lost"    // the broker doesn't have the job to resume
	ReasonChanged  = "changed" // the name is that of a different job
	ReasonDataFull = "data"    // the broker has no room for the chunk
	ReasonMissing  = "missing" // the broker doesn't have the chunk
)

// Open attaches a stream to a job.
type Open struct {
	ID   JobID `cbor:"1,keyasint"`
	Spec Spec  `cbor:"2,keyasint"`
	// Resume says that the broker has had this job, and must not start it again.
	Resume bool `cbor:"3,keyasint,omitempty"`
	// Received is the number of the last results that the client has.
	Received uint64 `cbor:"4,keyasint,omitempty"`
	// Epoch rises each time the client moves the job. Lower ones are refused.
	Epoch uint32 `cbor:"5,keyasint,omitempty"`
	// Carry makes this broker the job's home. The ledger follows, as Pages.
	Carry *Mark `cbor:"6,keyasint,omitempty"`
	// Name, unless the client has had an Opened, finds an earlier run's job.
	Name *Name `cbor:"7,keyasint,omitempty"`
	// Leaves is their number, if that is known.
	Leaves int `cbor:"8,keyasint,omitempty"`
	// Lives are the earlier ones in which the client has followed the job, each with the last results that it had then.
	Lives []Life `cbor:"9,keyasint,omitempty"`
	// Rewinds says that the client has no ledger to carry, and can go back if the home has.
	Rewinds bool `cbor:"10,keyasint,omitempty"`
	// Recall, from a named pool, asks for the results that other jobs of its name and scope have kept.
	Recall *Recall `cbor:"11,keyasint,omitempty"`
}

// Life is a stretch of a job's history between two starts of its home. Each has an epoch of its own.
// Two histories that share a life agree up to the lower of their Last deliveries in it.
type Life struct {
	Epoch uint32 `cbor:"1,keyasint,omitempty"`
	Last  uint64 `cbor:"2,keyasint,omitempty"`
}

// MaxLives bounds the lives that a client or a home remembers.
const MaxLives = 64

// Name is the Ordinal-th job that a run started under a name, with digests of what must not change.
type Name struct {
	Name    string `cbor:"1,keyasint"`
	Ordinal int    `cbor:"2,keyasint,omitempty"`
	Code    string `cbor:"3,keyasint"`
	Flags   string `cbor:"4,keyasint"`
	Root    string `cbor:"5,keyasint"`
	// Versioned says that Code stands for the researcher's own word, so that a change of it is meant.
	Versioned bool `cbor:"6,keyasint,omitempty"`
	// Scope is set for a pool. It is the digest of all that its keys cover besides the items.
	Scope string `cbor:"7,keyasint,omitempty"`
	// Fields are the names of the items' and results' fields, in the order in which they are declared.
	Fields []string `cbor:"8,keyasint,omitempty"`
	// Commands is set for a job of commands.
	Commands *KeptCommands `cbor:"9,keyasint,omitempty"`
}

// KeptCommands is what `javelin results` needs to do as `javelin run` did.
type KeptCommands struct {
	// Signer is the public key of the job's owner.
	Signer []byte `cbor:"1,keyasint"`
	Tags   bool   `cbor:"2,keyasint,omitempty"`
}

// Mark is how far a job has come, at some state of its ledger.
type Mark struct {
	Fed    uint64  `cbor:"1,keyasint,omitempty"`
	Sealed bool    `cbor:"2,keyasint,omitempty"`
	Leaves uint64  `cbor:"3,keyasint,omitempty"`
	Share  float64 `cbor:"4,keyasint,omitempty"`
	Class  Class   `cbor:"5,keyasint,omitempty"`
	// Stays says that the job can't move: its home has named resources or outputs that the ledger doesn't.
	Stays bool `cbor:"6,keyasint,omitempty"`
	// Doubt, unless empty, says why results that were spot-checked may be wrong.
	Doubt string `cbor:"7,keyasint,omitempty"`
	// Failed counts those of the Leaves that failed. In a pool, both start again with each run, as Reused does.
	Failed uint64 `cbor:"8,keyasint,omitempty"`
	// Items counts all that a pool has been fed, and so is the next one's position. Open counts the unfinished ones.
	Items uint64 `cbor:"9,keyasint,omitempty"`
	Open  uint64 `cbor:"10,keyasint,omitempty"`
	// Reused counts the items that the client had kept results for.
	Reused uint64 `cbor:"11,keyasint,omitempty"`
}

// Page is a part of a snapshot of a ledger.
type Page struct {
	Nodes []lease.Node `cbor:"1,keyasint,omitempty"`
	Last  bool         `cbor:"2,keyasint,omitempty"`
	// Notes list some of the unfinished items of a named pool that is moving.
	Notes []byte `cbor:"3,keyasint,omitempty"`
}

// Pages cuts a snapshot into messages. There is always at least one.
func Pages(nodes []lease.Node) []Page {
	const pageSize = 1 << 20
	var pages []Page
	for start, size, i := 0, 0, 0; ; i++ {
		if i == len(nodes) {
			return append(pages, Page{Nodes: nodes[start:], Last: true})
		}
		if size >= pageSize {
			pages, start, size = append(pages, Page{Nodes: nodes[start:i]}), i, 0
		}
		size += lease.NodeCost + len(nodes[i].Data)
	}
}

// FromClient travels on a job's stream.
type FromClient struct {
	Feed *Feed `cbor:"1,keyasint,omitempty"`
	// Took confirms one Delivery.
	Took bool `cbor:"2,keyasint,omitempty"`
	// Close says that the client is done with the job. An unnamed one is forgotten, and a named one stops and is kept.
	Close bool `cbor:"3,keyasint,omitempty"`
	// Call is of the client's own rank.
	Call *mail.Call `cbor:"4,keyasint,omitempty"`
	// Compared is the ID of a Comparison, and Equal its outcome.
	Compared uint64 `cbor:"5,keyasint,omitempty"`
	Equal    bool   `cbor:"6,keyasint,omitempty"`
	// Hopeless, with Close, says that no run could finish the job, so that the next one starts anew.
	Hopeless bool `cbor:"7,keyasint,omitempty"`
}

const (
	// FeedWindow is how many feeds may be ahead of the broker's Room.
	FeedWindow = 4
	// MaxRoots bounds one feed.
	MaxRoots = 4096
)

// Feed adds roots to a job. Feeds are numbered from 1, so a repeat is harmless.
type Feed struct {
	Seq   uint64   `cbor:"1,keyasint"`
	Roots [][]byte `cbor:"2,keyasint,omitempty"`
	Last  bool     `cbor:"3,keyasint,omitempty"`
	// Values start the named resources, and all come before the first root.
	Values []lease.Write `cbor:"4,keyasint,omitempty"`

	// The rest is a pool's. Priorities go with the Roots, unless all are zero.
	Priorities []int `cbor:"5,keyasint,omitempty"`
	// Items counts those in the Roots, and Reused those that the client has found kept since its last feed.
	Items  uint32 `cbor:"6,keyasint,omitempty"`
	Reused uint32 `cbor:"7,keyasint,omitempty"`
	// Cancel has the positions of items that are no longer wanted.
	Cancel []int `cbor:"8,keyasint,omitempty"`
	// Notes and Uses are stored for later readers. See package kept.
	Notes []byte `cbor:"9,keyasint,omitempty"`
	Uses  []byte `cbor:"10,keyasint,omitempty"`
	// HasResults says that the Notes have results, which the client brings from another home.
	HasResults bool `cbor:"11,keyasint,omitempty"`
}

// PriorityOf returns that of one of the roots.
func (f *Feed) PriorityOf(root int) int {
	if root >= len(f.Priorities) {
		return 0
	}
	return f.Priorities[root]
}

// ToClient travels on a job's stream. The first is a Refusal or an Opened.
type ToClient struct {
	Refusal *Refusal `cbor:"1,keyasint,omitempty"`
	// Room is the last feed that the broker has stored and wants a successor to.
	Room     uint64    `cbor:"2,keyasint,omitempty"`
	Printed  *Printed  `cbor:"3,keyasint,omitempty"`
	Progress *Progress `cbor:"4,keyasint,omitempty"`
	Delivery *Delivery `cbor:"5,keyasint,omitempty"`
	Opened   *Opened   `cbor:"6,keyasint,omitempty"`
	// Stored marks a Delivery from before this stream, which is not to be confirmed.
	Stored     bool         `cbor:"7,keyasint,omitempty"`
	Letter     *mail.Letter `cbor:"8,keyasint,omitempty"`
	Comparison *Comparison  `cbor:"9,keyasint,omitempty"`
	// Outvoted is a host that verification has found wrong for the first time, and Caught one that is banned for it.
	Outvoted string `cbor:"11,keyasint,omitempty"`
	Caught   string `cbor:"10,keyasint,omitempty"`
	// Kept answers a Recall, before the job's own stored deliveries. Ready follows those, for any pool.
	Kept  *Kept `cbor:"12,keyasint,omitempty"`
	Ready bool  `cbor:"13,keyasint,omitempty"`
	// Early has results of an unnamed pool that aren't on the disk yet. They come again in a Delivery.
	Early *Delivery `cbor:"14,keyasint,omitempty"`
}

// Opened says which job a stream is attached to.
type Opened struct {
	ID    JobID  `cbor:"1,keyasint"`
	Epoch uint32 `cbor:"2,keyasint,omitempty"`
	// Earlier is set if the name found an earlier run's job.
	Earlier *Mark `cbor:"3,keyasint,omitempty"`
	// Again says that an earlier run had started this job, but that its results stayed behind in a move.
	Again bool `cbor:"4,keyasint,omitempty"`
	// Rewind is set if the home was restored from a back-up, and lacks some of what the client has received.
	Rewind *Rewind `cbor:"5,keyasint,omitempty"`
	// Missing, with Earlier, counts a pool's first deliveries, which went through another home.
	Missing uint64 `cbor:"6,keyasint,omitempty"`
	// Changed, unless empty, says why an earlier run's results, which are kept, are of no use to this job.
	Changed string `cbor:"7,keyasint,omitempty"`
}

// Rewind is where a restored job's history parts from its client's.
type Rewind struct {
	// Shared is the last delivery that both have. The home's own deliveries follow from there.
	Shared uint64 `cbor:"1,keyasint,omitempty"`
	// Fed is the last feed that the home has.
	Fed uint64 `cbor:"2,keyasint,omitempty"`
}

// Delivery is a step of a job that is safe on its home's disk.
type Delivery struct {
	// Seq numbers, from 1, the deliveries that have results or the End.
	Seq      uint64 `cbor:"1,keyasint,omitempty"`
	Outputs  []byte `cbor:"2,keyasint,omitempty"`
	Failures []byte `cbor:"3,keyasint,omitempty"`
	End      *End   `cbor:"4,keyasint,omitempty"`
	// A client's copy of the ledger starts with Pages, and goes on with each
	// delivery that Follows. Without that, results make the copy useless.
	Page    *Page          `cbor:"5,keyasint,omitempty"`
	Follows bool           `cbor:"6,keyasint,omitempty"`
	Changes []lease.Change `cbor:"7,keyasint,omitempty"`
	Mark    Mark           `cbor:"8,keyasint"`
	// Notes are those of a named pool's feeds. Only stored deliveries have them.
	Notes []byte `cbor:"9,keyasint,omitempty"`
	// Withdrawn has the positions of a pool's items that are taken out, each as a varint.
	Withdrawn []byte `cbor:"10,keyasint,omitempty"`
}

// End is a job's last delivery.
type End struct {
	Result   []byte         `cbor:"1,keyasint,omitempty"`
	Fatal    *lease.Failure `cbor:"2,keyasint,omitempty"`
	Progress Progress       `cbor:"3,keyasint"`
	Timeline *activity.View `cbor:"4,keyasint,omitempty"`
	// BeganAt and EndedAt are as in a JobStatus, for a run that attaches later.
	BeganAt int64 `cbor:"5,keyasint,omitempty"`
	EndedAt int64 `cbor:"6,keyasint,omitempty"`
}

// Progress is how far a job has come.
type Progress struct {
	Leaves    uint64  `cbor:"1,keyasint,omitempty"`
	Share     float64 `cbor:"2,keyasint,omitempty"`
	Hosts     int     `cbor:"3,keyasint,omitempty"`
	HostsUsed int     `cbor:"4,keyasint,omitempty"`
	// Steals, Requeued and Backups count from when this home last started.
	Steals   uint64 `cbor:"5,keyasint,omitempty"`
	Requeued uint64 `cbor:"6,keyasint,omitempty"`
	Backups  uint64 `cbor:"9,keyasint,omitempty"`
	// Waiting says why the job stands still.
	Waiting string `cbor:"7,keyasint,omitempty"`
	// Lacking lists the platforms of hosts for which the job has no guest.
	Lacking []string `cbor:"8,keyasint,omitempty"`
	// Missing are chunks that pieces are waiting for, and that the client is to send.
	Missing []Hash `cbor:"10,keyasint,omitempty"`
	// Used has the IDs of the HostsUsed, unless there are over MaxUsed.
	Used []string `cbor:"11,keyasint,omitempty"`
	// Open counts a pool's unfinished items.
	Open uint64 `cbor:"12,keyasint,omitempty"`
}

// MaxUsed bounds the hosts that a Progress names.
const MaxUsed = 64

// Comparison asks the client whether two claims differ only in results that their type takes for equal.
type Comparison struct {
	ID uint64 `cbor:"1,keyasint"`
	// A and B are each the outputs, and then pieces.
	A [][]byte `cbor:"2,keyasint,omitempty"`
	B [][]byte `cbor:"3,keyasint,omitempty"`
}
