// Package confine is the talk between a host and a process that runs commands in a sandbox: package supervisor's for
// native ones, or package wasi's. It also has what those two judge alike.
//
// The host sends a [Setup], and the process answers that it is ready. After that each [Start] gets events, up to an
// [End]. Both ends are the same program, so none of this is part of the protocol between members.
package confine

import (
	"fmt"
	"time"

	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/task"
	"github.com/javelin/javelin/internal/slot/child"
)

// Files is the folder, in a slot's scratch folder, that stands for the task's root. A task's areas are the folders
// of the same paths in it. The host fills those before a task, and reads and empties them after.
const Files = "files"

// Setup is what stays the same for all of a slot's tasks.
type Setup struct {
	// Trees is the folder of the host's unpacked trees, and Scratch the slot's own.
	Trees, Scratch string
	Memory         int64
	// Share, unless zero, is the percent of each of the Cores.
	Share, Cores int
	Lowest       bool
	// Module is the file of the WASI module that all tasks run, and Compiled a folder for its machine code.
	Module, Compiled string
}

// Order is a message from the host.
type Order struct {
	Start *Start `cbor:"1,keyasint,omitempty"`
	// Thaw answers an event that says Frozen.
	Thaw bool `cbor:"2,keyasint,omitempty"`
	// Hold comes alone, at any time, and replaces what the Setup says.
	Hold *child.Hold `cbor:"3,keyasint,omitempty"`
}

// Start begins a task.
type Start struct {
	_         struct{} `cbor:",toarray"`
	Program   string
	Args, Env []string
	Dir       string
	// Stdin, unless empty, is a file in the Trees.
	Stdin string
	// A later one of the Mounts covers an earlier one.
	Mounts []Mount
	// Areas are the folders that the task can write. None is inside another.
	Areas []string
	// Layout differs whenever the host has made the areas' folders anew.
	Layout int
	// Checkpoint, unless empty, is an absolute path in an area.
	Checkpoint string
	// Disk bounds what the task writes and prints. Timeout, unless zero, bounds its time at a full share.
	Disk    int64
	Timeout time.Duration
}

// Mount is a task.Mount whose tree is unpacked.
type Mount struct {
	_    struct{} `cbor:",toarray"`
	Path string
	// Source is a file or a folder in the Trees, unless this is a Link.
	Source, Link string
	IsFile       bool
	IsInput      bool
	Entries      int
}

// Event is a message to the host. Its fields are taken in order.
type Event struct {
	Stdout []byte `cbor:"1,keyasint,omitempty"`
	Stderr []byte `cbor:"2,keyasint,omitempty"`
	// Frozen says that the task has saved its checkpoint, and changes nothing until the host says Thaw.
	Frozen bool `cbor:"3,keyasint,omitempty"`
	// End comes once no process of the task is left.
	End *End `cbor:"4,keyasint,omitempty"`
	// Use comes only from a supervisor, whose tasks the host can't measure itself.
	Use *Use `cbor:"5,keyasint,omitempty"`
}

// Use is the processor time that tasks have had since the last event that told of it, and the memory that they have now.
type Use struct {
	_      struct{} `cbor:",toarray"`
	CPU    time.Duration
	Memory int64
}

// Outcome is how a task ended.
type Outcome uint8

// The outcomes.
const (
	// Exited has a status.
	Exited Outcome = iota
	// Killed and TimedOut might go otherwise on another host.
	Killed
	TimedOut
	// Refused would go the same on any.
	Refused
)

// End is a task's last event.
type End struct {
	_       struct{} `cbor:",toarray"`
	Outcome Outcome
	Status  int
	Cause   string
	// IsLast says that the process can run no further task.
	IsLast bool
}

// Failure is the end of a task that didn't exit.
func Failure(outcome Outcome, format string, args ...any) *End {
	return &End{Outcome: outcome, Status: task.NoStatus, Cause: fmt.Sprintf(format, args...)}
}

// OverMemory is the end of a task that has passed a limit of so many bytes.
func OverMemory(most int64) *End {
	return Failure(Killed, "it used over %s of memory; give --memory what it needs", limit.MiB(most))
}

// OverDisk is the same for what it writes.
func OverDisk(most int64) *End {
	return Failure(Killed, "it wrote or printed over %s, or made over %d files; give --disk what it needs",
		limit.MiB(most), limit.ScratchEntries)
}

// OverTime is the same for its time.
func OverTime(most time.Duration) *End {
	return Failure(TimedOut, "it ran over its time limit of %v", most)
}
