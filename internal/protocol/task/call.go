package task

import (
	"context"
	"time"
)

// Program is a plan that a client has uploaded as data, for its Go leaves to run.
type Program struct {
	Hash Hash  `cbor:"1,keyasint"`
	Size int64 `cbor:"2,keyasint"`
	// Proof is the client's signature, since a piece can be altered on its way.
	Proof []byte `cbor:"3,keyasint"`
}

// Call is a Go leaf's request that its host run a program.
type Call struct {
	Program Program           `cbor:"1,keyasint"`
	Args    []string          `cbor:"2,keyasint,omitempty"`
	Env     []string          `cbor:"3,keyasint,omitempty"`
	Stdin   []byte            `cbor:"4,keyasint,omitempty"`
	Files   map[string][]byte `cbor:"5,keyasint,omitempty"`
	Outs    []Out             `cbor:"6,keyasint,omitempty"`
	Timeout time.Duration     `cbor:"7,keyasint,omitempty"`
}

// Answer is the outcome of a Call.
type Answer struct {
	Status int               `cbor:"1,keyasint,omitempty"`
	Stdout []byte            `cbor:"2,keyasint,omitempty"`
	Stderr []byte            `cbor:"3,keyasint,omitempty"`
	Files  map[string][]byte `cbor:"4,keyasint,omitempty"`
	// Failure, unless empty, says why the program didn't get to exit, and TimedOut that its time was the cause.
	Failure  string `cbor:"5,keyasint,omitempty"`
	TimedOut bool   `cbor:"6,keyasint,omitempty"`
}

// Packer is a client's store of data, or a test's.
type Packer interface {
	// PackProgram uploads a command with all that it needs, and with the programs and folders that are named.
	PackProgram(ctx context.Context, command string, with []string) (Program, error)
}

// Caller is a slot's store of data, or a test's.
type Caller interface {
	// CallProgram takes a Call and returns an Answer, both encoded, so that guests which make none needn't know them.
	CallProgram(ctx context.Context, call []byte) (answer []byte, err error)
}
