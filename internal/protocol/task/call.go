package task

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/javelin/javelin/internal/protocol/limit"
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
	// Timeout, unless zero, is by the clock, and counts from the program's start.
	Timeout time.Duration `cbor:"7,keyasint,omitempty"`
}

// Check returns a mistake in what a leaf has asked for, in the words of package command.
func (c *Call) Check() error {
	if err := c.checkWords(); err != nil {
		return err
	}
	if err := c.checkFiles(); err != nil {
		return err
	}
	return c.checkOuts()
}

func (c *Call) checkWords() error {
	size := 0
	for _, word := range slices.Concat(c.Args, c.Env) {
		if strings.ContainsRune(word, 0) {
			return fmt.Errorf("%.100q has a zero byte, which Args and Env can't hold; put it in Stdin or Files", word)
		}
		size += len(word) + 1
	}
	if size > limit.Arguments {
		return fmt.Errorf("its Args and Env take over %s; put them in Stdin or Files", limit.MiB(limit.Arguments))
	}
	for _, variable := range c.Env {
		if strings.Index(variable, "=") < 1 {
			return fmt.Errorf("its Env has %.100q; write NAME=VALUE", variable)
		}
	}
	return nil
}

func (c *Call) checkFiles() error {
	if len(c.Files) > MaxCallFiles {
		return fmt.Errorf("it has over %d Files; give those that all leaves share to command.Pack, in a folder", MaxCallFiles)
	}
	for _, name := range slices.Sorted(maps.Keys(c.Files)) {
		if !IsBelow(name) {
			return fmt.Errorf("its Files have %.100q; give a path inside the program's folder, such as in/a.txt", name)
		}
		for folder := path.Dir(name); folder != "."; folder = path.Dir(folder) {
			if _, isFile := c.Files[folder]; isFile {
				return fmt.Errorf("its Files have %.100q as a file and as a folder; rename one", folder)
			}
		}
	}
	return nil
}

func (c *Call) checkOuts() error {
	if len(c.Outs) > limit.Outs {
		return fmt.Errorf("its Out has over %d paths; name their folder, or a pattern", limit.Outs)
	}
	for _, out := range c.Outs {
		if out.Path != "." && !IsBelow(out.Path) {
			return fmt.Errorf("its Out has %.100q; give a path inside the program's folder, such as out/a.txt", out.Path)
		}
		if _, err := path.Match(out.Path, ""); out.IsPattern && err != nil {
			return fmt.Errorf("its Out has %.100q, which is no pattern; write it as for path.Match", out.Path)
		}
	}
	return nil
}

const (
	// MaxCallFiles bounds a Call's Files. It leaves most of a task's mounts to the program and its libraries.
	MaxCallFiles = limit.Mounts / 4
	// AnswerTail is how much of the end of its standard error an Answer has, and of its output if the program didn't exit.
	AnswerTail = 64 << 10
)

// ErrAnswerTooLarge is the failure of a program whose output and files don't fit in an Answer.
var ErrAnswerTooLarge = fmt.Errorf("its output and files take over %s; have it write less, or run it by `javelin run`", limit.MiB(limit.Value))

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
