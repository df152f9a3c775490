package task

import (
	"bytes"
	"errors"
	"slices"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/javelin/javelin/internal/protocol/frame"
)

const (
	// Folder stands for the researcher's current folder.
	Folder = "/javelin/work"
	// Temporary is the other folder that every task can write.
	Temporary = "/tmp"
)

// Mount is something that a task sees at a path, and can't change: a file, a folder or a link.
type Mount struct {
	Path string `cbor:"1,keyasint"`
	// Tree is nil for a link.
	Tree   *Tree  `cbor:"2,keyasint,omitempty"`
	IsFile bool   `cbor:"3,keyasint,omitempty"`
	Link   string `cbor:"4,keyasint,omitempty"`
	// IsInput lets the task make files in the folder, or beside the file.
	IsInput bool `cbor:"5,keyasint,omitempty"`
	// IsNative says that only the native program needs it, and its module doesn't.
	IsNative bool `cbor:"6,keyasint,omitempty"`
}

// Software is a program with all that it needs.
type Software struct {
	// Platform and Program, the path to execute, are empty if there is only a Module.
	Platform string `cbor:"1,keyasint,omitempty"`
	Program  string `cbor:"2,keyasint,omitempty"`
	// Module is a WASI module, as a tree of one file.
	Module *Tree    `cbor:"3,keyasint,omitempty"`
	Mounts []Mount  `cbor:"4,keyasint,omitempty"`
	Env    []string `cbor:"5,keyasint,omitempty"`
	// Name is the program's first argument, in a plan for Go leaves.
	Name string `cbor:"6,keyasint,omitempty"`
}

// Plan is what a job's tasks share.
type Plan struct {
	// Software is nil if each task has its own.
	Software *Software `cbor:"1,keyasint,omitempty"`
	Inputs   []Mount   `cbor:"2,keyasint,omitempty"`
	// Campaign is from CampaignOf.
	Campaign Hash `cbor:"3,keyasint"`
	// OKExits are the statuses of success.
	OKExits []int `cbor:"4,keyasint,omitempty"`
	// RetriesExits says that a task with another status gets further tries, as one that is killed does.
	RetriesExits bool `cbor:"5,keyasint,omitempty"`
	// Timeout and Disk are one task's, unless they are zero.
	Timeout time.Duration `cbor:"6,keyasint,omitempty"`
	Disk    int64         `cbor:"7,keyasint,omitempty"`
	// Tags says to start each line of standard error with the task's Values.
	Tags bool `cbor:"8,keyasint,omitempty"`
}

// Trees lists those that all tasks may need.
func (p *Plan) Trees() (trees []*Tree) {
	mounts := p.Inputs
	if p.Software != nil {
		trees = append(trees, p.Software.Module)
		mounts = slices.Concat(p.Software.Mounts, mounts)
	}
	for _, m := range mounts {
		trees = append(trees, m.Tree)
	}
	return slices.DeleteFunc(trees, func(t *Tree) bool { return t == nil })
}

// PlanMagic starts a guest that is a plan. No program starts so. Its number is the version of the format.
const PlanMagic = "javelin plan 1\n"

// Guest returns the plan as it is signed and sent.
func (p *Plan) Guest() []byte { return append([]byte(PlanMagic), Encode(p)...) }

// ReadPlan is the reverse of Guest.
func ReadPlan(guest []byte) (*Plan, error) {
	encoded, isPlan := bytes.CutPrefix(guest, []byte(PlanMagic))
	if !isPlan {
		return nil, errors.New("it is no plan of commands, or is from a newer release")
	}
	plan, err := Decode[Plan](encoded)
	return &plan, err
}

// Head is the part of a task that is kept with its result: what it was, and where its outputs go.
type Head struct {
	// Command and Values are only for people, and are cut short if they are long.
	Command string `cbor:"1,keyasint,omitempty"`
	Values  string `cbor:"2,keyasint,omitempty"`
	Outs    []Out  `cbor:"3,keyasint,omitempty"`
	// Inputs are those that the Outs would match, and that don't come back.
	Inputs []string `cbor:"4,keyasint,omitempty"`
	// Stdout, unless empty, is the file for the standard output.
	Stdout string `cbor:"5,keyasint,omitempty"`
}

// Body is the rest of a task.
type Body struct {
	// Software is nil if the plan has it.
	Software *Software `cbor:"1,keyasint,omitempty"`
	Args     []string  `cbor:"2,keyasint,omitempty"`
	// Env overrides the software's.
	Env    []string `cbor:"3,keyasint,omitempty"`
	Inputs []Mount  `cbor:"4,keyasint,omitempty"`
	// Stdin is a tree of one file.
	Stdin *Tree `cbor:"5,keyasint,omitempty"`
	// Dir, unless empty, is the absolute path of the folder that the task starts in.
	Dir string `cbor:"6,keyasint,omitempty"`
	// Folders are made before the task starts. They and the Checkpoint are relative to Folder.
	Folders    []string `cbor:"7,keyasint,omitempty"`
	Checkpoint string   `cbor:"8,keyasint,omitempty"`
}

// Result is what a task has made. A task that fails has no Outputs.
type Result struct {
	Status  int   `cbor:"1,keyasint,omitempty"`
	Stdout  Text  `cbor:"2,keyasint,omitzero"`
	Outputs *Tree `cbor:"3,keyasint,omitempty"`
	// A verified job's results lack these, since hosts must agree on every byte.
	Host string        `cbor:"4,keyasint,omitempty"`
	Time time.Duration `cbor:"5,keyasint,omitempty"`
}

// NoStatus is the Status of a task that didn't exit.
const NoStatus = -1

// Checkpoint is what a task that starts again goes on from.
type Checkpoint struct {
	// Files has the program's own state, and its outputs so far.
	Files  Tree `cbor:"1,keyasint"`
	Stdout Text `cbor:"2,keyasint,omitzero"`
}

// Encode is for this package's types, all of which can be encoded.
func Encode[T any](value *T) []byte {
	data, _ := cbor.Marshal(value)
	return data
}

// Decode is the reverse of Encode.
func Decode[T any](data []byte) (T, error) {
	value, _, err := frame.Next[T](data)
	return value, err
}
