// Package limit holds the bounds that more than one role must agree on.
// docs/limits.md lists them for users.
package limit

import "fmt"

const (
	// Value bounds one encoded piece or result.
	Value = 16 << 20
	// State bounds what one Split returns, and what one Join receives.
	State = 128 << 20
	// Frame bounds a message that carries pieces: a State, a Value of streamed
	// results, and room for what a level gathers before it must report.
	Frame = State + Value + 8<<20
	// SmallFrame bounds every other message.
	SmallFrame = 1 << 20
	// Page is the size up to which pieces are bundled to travel together.
	Page = 256 << 10
	// Guest bounds a guest program.
	Guest = 256 << 20
	// Flags bounds the flags that travel with a job.
	Flags = 256 << 10
	// Slots bounds the slots of one host.
	Slots = 1024
	// Tries bounds how often one leaf may crash or run out of time.
	Tries = 10
	// Profile bounds one of a slot's CPU profiles, unpacked.
	Profile = 16 << 20
	// Allowed bounds the researchers that a volunteer names.
	Allowed = 100
	// SlotMemory is a slot's memory unless its volunteer chooses otherwise.
	SlotMemory int64 = 2 << 30
	// MaxSlotMemory is more than any machine has.
	MaxSlotMemory int64 = 1 << 44
	// Depth bounds the open pieces on one slot's stack.
	Depth = 250_000
	// Chunk is the unit in which data is stored and sent.
	Chunk = 1 << 20
	// Data is the most that one chunk of hashes can list.
	Data int64 = Chunk / 32 * Chunk
	// HostDisk is the disk for a host's caches unless its volunteer chooses otherwise.
	HostDisk int64 = 5 << 30
	// MaxDisk is more than any machine has.
	MaxDisk int64 = 1 << 50
	// Resources bounds a job's named resources.
	Resources = 1024
	// Name bounds the name of a resource.
	Name = 64
	// Locks bounds the values that one leaf locks.
	Locks = 4096
	// Writes bounds the total size of the values that one leaf changes.
	Writes = 32 << 20
	// ResourceMemory is a broker's budget for named resources unless its operator chooses otherwise.
	ResourceMemory int64 = 256 << 20
	// Answer bounds what goes with a bound's score.
	Answer = 1 << 20
	// Ranks bounds a job's group.
	Ranks = 1024
	// RankLog is how much of a group's traffic since its last checkpoint is kept, so that one rank can run again alone.
	RankLog = 256 << 20
	// Quorum bounds the hosts that must agree on each step of a verified job.
	Quorum = 15
	// Text bounds a failure's cause and its standard error, each.
	Text = 8 << 10
	// Printed bounds the printed text that waits in any one queue. More is dropped and counted.
	Printed = 8 << 20
	// KeptText is how much of a named job's latest printed text is kept, at least.
	KeptText = 8 << 20
	// OpenItems is how far a Stream or a pool runs ahead of its results.
	OpenItems = 1 << 17
	// Fields bounds the names of fields that are kept with a job.
	Fields = 1024
)

// The bounds on commands.
const (
	// Path bounds a file's path, and a link's target.
	Path = 4096
	// TreeEntries bounds the files, folders and links of one input or environment.
	TreeEntries = 1 << 20
	// OutputEntries bounds those that one task returns. Data bounds their bytes.
	OutputEntries = 100_000
	// Manifest bounds the list of a tree's entries and blocks, in bytes.
	Manifest = 256 << 20
	// Mounts bounds the inputs, programs, libraries and links of one task.
	Mounts = 4096
	// Outs bounds a task's paths and patterns of outputs.
	Outs = 256
	// Arguments bounds the bytes of a task's arguments and environment.
	Arguments = 1 << 20
	// Processes and Threads bound those that one task has at once.
	Processes = 256
	Threads   = 1024
	// ScratchEntries bounds the files and folders that one task has made.
	ScratchEntries = 200_000
)

// MiB prints a size for a message.
func MiB[N int | int64 | uint64](bytes N) string {
	if bytes%(1<<20) == 0 {
		return fmt.Sprintf("%d MiB", bytes>>20)
	}
	return fmt.Sprintf("%.1f MiB", float64(bytes)/(1<<20))
}

// Circle bounds the hosts of one site that share a job's chunks with each other.
const Circle = 32
