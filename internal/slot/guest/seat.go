package guest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"

	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/plain"
	"github.com/javelin/javelin/internal/slot/ranks"
)

// seat is the runner of a job of ranks. Its piece is only the ranks' program, and never ends: the home ends the job.
type seat struct {
	*server
	memory int64
	rank   func(ctx context.Context, program []byte) ranks.Call
	// neverRestores is as in an office.Clerk.
	neverRestores bool
}

var newSeat func(*server, func(context.Context, []byte) ranks.Call) runner

// EnableRanks is for package group's init, so that other programs' guests go without this code.
func EnableRanks(neverRestores func() bool) {
	neverRestores = sync.OnceValue(neverRestores) // it reads the whole program, which a warm slot's next job needn't repeat
	newSeat = func(s *server, rank func(context.Context, []byte) ranks.Call) runner {
		return seat{s, s.reply.Memory, rank, neverRestores()}
	}
}

func (s seat) run(piece *lease.Node) {
	seat := ranks.Seat{
		Context: ForRanks(s.Context), Now: s.Now,
		Run: func(ctx context.Context) ranks.Call { return s.rank(ctx, piece.Data) },
	}
	defer seat.Close()
	counter := openCounter(s)
	defer counter.close()
	var calls []ranks.Call
	idle := false
	for {
		letters, ok := counter.serve(calls, idle)
		if !ok {
			return
		}
		for _, letter := range letters {
			seat.Hear(letter)
		}
		calls, idle = seat.Step()
	}
}

var errSaveInRank = errors.New("a rank saves its state with group.Save")

type noKeeper struct{}

func (noKeeper) save([]byte) error        { return errSaveInRank }
func (noKeeper) restore() ([]byte, error) { return nil, errSaveInRank }

// ForRanks returns a context in which work.Save is refused.
func ForRanks(ctx context.Context) context.Context {
	return context.WithValue(ctx, keeperKey{}, keeper(noKeeper{}))
}

// Program encodes what each rank runs.
func (k *Kind[W, R]) Program(program W) ([]byte, error) {
	var buf bytes.Buffer
	err := k.Pieces.Append(&buf, &program)
	return buf.Bytes(), err
}

// RunRank runs a copy of the program, and returns the rank's last call.
func (k *Kind[W, R]) RunRank(ctx context.Context, program []byte) (last ranks.Call) {
	defer func() {
		if p := recover(); p != nil {
			last = k.failRank(program, fmt.Sprint("Do: panic: ", p), OwnStack(debug.Stack()))
		}
	}()
	var own W
	if _, err := k.Pieces.Next(program, &own); err != nil {
		return k.failRank(program, "it can't be decoded in its slot: "+err.Error(), "")
	}
	result, err := own.Do(ctx)
	if err != nil {
		return k.failRank(program, marked("Do: "+err.Error(), err), "")
	}
	var buf bytes.Buffer
	if err := k.Results.Append(&buf, &result); err != nil {
		return k.failRank(program, "its result can't be sent: "+err.Error(), "")
	}
	return ranks.Call{Kind: ranks.Return, Parts: [][]byte{buf.Bytes()}}
}

// failRank returns the last call of a rank that has failed. It describes the program as it was before it ran.
func (k *Kind[W, R]) failRank(program []byte, cause, stack string) ranks.Call {
	var pristine W
	_, _ = k.Pieces.Next(program, &pristine) // a part of it will do for a description
	failure := &lease.Failure{
		Piece:  Describe(pristine),
		Cause:  plain.Cut(cause, limit.Text),
		Stderr: plain.Cut(stack, limit.Text),
	}
	return ranks.Call{Kind: ranks.Fail, Failure: failure}
}

// RankResults decodes what the ranks have returned. The client's rank has returned nothing.
func (k *Kind[W, R]) RankResults(encoded [][]byte) (results []R, err error) {
	results = make([]R, len(encoded))
	for i := 0; err == nil && i < len(encoded); i++ {
		if len(encoded[i]) > 0 {
			_, err = k.Results.Next(encoded[i], &results[i])
		}
	}
	return results, err
}
