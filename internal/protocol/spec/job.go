// Package spec describes a job to the guests that run it: the type of its pieces, its flags and its named resources.
// The description is part of the protocol: add fields, and never renumber one.
package spec

// Mode is what a job does with its pieces.
type Mode uint8

// The modes, one for each call in package client.
const (
	Run  Mode = iota // split, do and join
	Each             // split, do and stream the results
	Map              // do, and stream the results with their indexes
)

// Job tells a guest how to read the pieces that follow.
type Job struct {
	Type  string `cbor:"1,keyasint"`
	Shape []byte `cbor:"2,keyasint"`
	Mode  Mode   `cbor:"3,keyasint,omitempty"`
	Flags []Flag `cbor:"4,keyasint,omitempty"`
	// Resources are the job's named resources.
	Resources Resources `cbor:"5,keyasint,omitempty"`
	// Ranks, unless zero, is the size of the job's group. A slot that holds one of its pieces runs some of the ranks.
	Ranks int `cbor:"6,keyasint,omitempty"`
	// Verified says that each piece starts with a guest.Trial.
	Verified bool `cbor:"7,keyasint,omitempty"`
}

// IsPlan reports whether the job's guest is a plan of commands, which hosts run by themselves.
func (j *Job) IsPlan() bool { return j.Type == PlanType }

// PlanType is the Type of such a job.
const PlanType = "command"

// Flag is one call of a flag's Set method.
type Flag struct {
	_           struct{} `cbor:",toarray"`
	Name, Value string
}
