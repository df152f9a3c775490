// Package command lets a leaf run an existing program, such as a solver that is written in C. The program runs on
// the leaf's host, in the sandbox that `javelin run` uses, and sees only what it is given.
//
// The client packs the program once, and puts its handle in the pieces or in a carried variable:
//
//	solver, err := command.Pack(ctx, "minisat")
//
// A leaf then runs it:
//
//	result, err := solver.Run(ctx, command.Call{Args: []string{"-verb=0"}, Stdin: formula})
package command

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/task"
	"github.com/javelin/javelin/internal/slot/port"
)

// Program is a handle on a program and all that it needs, small enough to put in pieces. Its field is Javelin's own.
type Program struct{ Handle []byte }

// Pack uploads a program, which is found as a shell would, with its libraries or its interpreter. A file that ends in
// .wasm is a WASI module. with names further programs, and folders such as a conda environment or a database,
// which the program sees at the same paths.
//
// Only a client calls it, or a test with the context from worktest.Context. The jobs that start afterwards run only on
// hosts that can run the program, and their leaves and programs each have half of a slot's memory.
func Pack(ctx context.Context, program string, with ...string) (Program, error) {
	packed, err := pack(ctx, program, with)
	if err != nil {
		return Program{}, fmt.Errorf("packing %s: %w", program, err)
	}
	return Program{Handle: task.Encode(&packed)}, nil
}

func pack(ctx context.Context, program string, with []string) (task.Program, error) {
	store, err := port.StoreOf(ctx)
	if err != nil {
		return task.Program{}, err
	}
	packer, canPack := store.(task.Packer)
	if !canPack {
		return task.Program{}, errors.New("only a client can do that; call command.Pack in client.Main's function, and put the program in the pieces")
	}
	return packer.PackProgram(ctx, program, with)
}

// String keeps the handle out of messages that describe a piece.
func (Program) String() string { return "program" }

// Call is one run of a program. All of it may take 16 MiB.
type Call struct {
	// Args follow the program's name.
	Args []string
	// Env has variables as NAME=VALUE. The program has few others.
	Env []string
	// Stdin is all of its standard input.
	Stdin []byte
	// Files are put in the folder that the program starts in, by their relative paths. It can't change them.
	Files map[string][]byte
	// Out names the files, folders and patterns in that folder that come back. One that matches nothing is no error.
	Out []string
}

// Result is what a program has done. Its output and its files may take 16 MiB.
type Result struct {
	// Status is its exit status, or -1 if it didn't exit. Solvers give their answers so, and so no status is an error.
	Status int
	// Stderr has only the last 64 KiB. So has Stdout if Run returns an error.
	Stdout, Stderr []byte
	// Files are those that the Call's Out matches, by their paths.
	Files map[string][]byte
}

// Run runs the program to its end, in a folder of its own. It returns an error if the program can't start, or is
// killed for a signal or a limit. At the deadline of ctx it is killed too, and the error is context.DeadlineExceeded.
// The Result then has what it had printed.
//
// The program takes the place of its leaf, whose other goroutines may stand still meanwhile. So a slot runs one at a
// time, and a leaf should limit it by a deadline: a context that is cancelled may only keep the next from starting.
// A program always ends with its job.
func (p Program) Run(ctx context.Context, call Call) (Result, error) {
	answer, err := p.ask(ctx, call)
	if err != nil {
		return Result{Status: task.NoStatus}, fmt.Errorf("running a program: %w", err)
	}
	result := Result{Status: answer.Status, Stdout: answer.Stdout, Stderr: answer.Stderr, Files: answer.Files}
	switch {
	case answer.TimedOut:
		return result, fmt.Errorf("running a program: %w", context.DeadlineExceeded)
	case answer.Failure != "":
		return result, fmt.Errorf("running a program: %s", answer.Failure)
	}
	return result, nil
}

func (p Program) ask(ctx context.Context, call Call) (task.Answer, error) {
	store, err := port.StoreOf(ctx)
	if err != nil {
		return task.Answer{}, err
	}
	caller, canCall := store.(task.Caller)
	if !canCall {
		return task.Answer{}, errors.New("only a piece's methods can do that, with the context that they are given")
	}
	request, err := p.encode(ctx, call)
	if err != nil {
		return task.Answer{}, err
	}
	if err := ctx.Err(); err != nil {
		return task.Answer{}, err
	}
	answer, err := caller.CallProgram(ctx, request)
	if err != nil {
		return task.Answer{}, err
	}
	return task.Decode[task.Answer](answer)
}

// encode returns a task.Call that has passed its checks.
func (p Program) encode(ctx context.Context, call Call) ([]byte, error) {
	program, err := task.Decode[task.Program](p.Handle)
	if err != nil {
		return nil, errors.New("it isn't from command.Pack; put the Program in the piece, or send its variable with client.Carry")
	}
	request := task.Call{Program: program, Args: call.Args, Env: call.Env, Stdin: call.Stdin, Files: call.Files}
	for _, name := range call.Out {
		request.Outs = append(request.Outs, task.Out{Path: path.Clean(name), IsPattern: strings.ContainsAny(name, "*?[")})
	}
	if deadline, hasOne := ctx.Deadline(); hasOne {
		request.Timeout = max(time.Until(deadline), 1)
	}
	if err := request.Check(); err != nil {
		return nil, err
	}
	encoded := task.Encode(&request)
	if len(encoded) > limit.Value {
		return nil, fmt.Errorf("its input and files take over %s; give large files to command.Pack, in a folder", limit.MiB(limit.Value))
	}
	return encoded, nil
}
