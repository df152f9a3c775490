package jobkind

import (
	"time"

	"github.com/javelin/javelin/deque"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/storage/journal"
)

// The kinds of the values that a Kind keeps in the journal. Package home has the others.
const (
	kindValue = 'v' // a cellValue, under its cell's number
	kindRanks = 'g' // an exchange.Checkpoint, or its preludes
)

// Step is what follows from a job's latest events. Messages to children have already been queued.
type Step struct {
	Stats deque.Stats
	// Wake, unless zero, is when to flush again if nothing else happens.
	Wake time.Duration
	// Used has the IDs of hosts that have done work which no report shows.
	Used []string
	// Resting has the IDs of the hosts that are to leave their slots to other jobs for a moment.
	Resting []string
	// ToParent is for a lending broker's parent. The sender fills in the job's ID.
	ToParent []wire.FromHost

	// The rest is set only at the home.
	Record
	// ToClient is for the client, if it is attached, and needn't wait for the disk.
	ToClient []wire.ToClient
	// Printed is text for the client, as if a piece had printed it.
	Printed  []byte
	Reads    []Read
	Verdicts Verdicts
	Counts   Counts
}

// Record is the part of a step that goes to the journal, whole or not at all.
type Record struct {
	Changes []lease.Change
	// Yield has what the changes produced. If it has a Fatal, the job has failed.
	Yield lease.Yield
	// Failed counts the Yield's failures. The Kind's owner fills it in.
	Failed uint64
	// Result, unless nil, is the job's result if it ends with no later one.
	Result []byte
	// Finished ends the job, although its ledger isn't empty.
	Finished bool
	// Doubt, unless empty, says why results may be wrong.
	Doubt   string
	Entries []Entry
	// Growth is by how many bytes the named resources have grown.
	Growth int64
	// AfterSave is to be called in order, once this record and all earlier ones are on disk. Flush after that.
	AfterSave []func()
}

// Entry is a value for the journal, in place of any earlier one under its key.
type Entry struct {
	Key journal.Key
	// Value must not change. It is encoded as CBOR later, outside the broker's lock.
	Value any
	// Size is the memory that it is charged for until then.
	Size int
}

// Read asks for a value from the journal.
type Read struct {
	Job wire.JobID
	Key journal.Key
	// Done takes the outcome, and counts as an event of the job.
	Done func(stored []byte, err error)
}

// Verdicts are what verification has found out about hosts.
type Verdicts struct {
	// Passed have each passed one more check. Distrusted lose their records, and Caught are to be banned.
	Passed, Distrusted, Caught []wire.HostInfo
	// Pardoned has the IDs of the hosts whose bans are to be lifted.
	Pardoned []string
}

// Counts are for the broker's metrics.
type Counts struct {
	Loads, Reruns, Stalls        int // of named resources and their locks
	Calls, Restarts, Checkpoints int // of ranks
}

// Add adds more to c.
func (c *Counts) Add(more Counts) {
	c.Loads += more.Loads
	c.Reruns += more.Reruns
	c.Stalls += more.Stalls
	c.Calls += more.Calls
	c.Restarts += more.Restarts
	c.Checkpoints += more.Checkpoints
}
