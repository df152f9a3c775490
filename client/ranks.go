package client

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/slot/guest"
	"github.com/javelin/javelin/internal/slot/ranks"
	"github.com/javelin/javelin/work"
)

// Ranks runs n copies of program's Do in step, and returns their results in rank order. They find
// each other through package group. If one fails the job ends, with an error that wraps a *PieceError.
//
// With fewer slots than ranks, ranks share slots. [Memory] is then what each rank needs.
func Ranks[W work.Task[R], R any](ctx context.Context, c *Client, program W, n int, opts ...Option) ([]R, error) {
	if err := ranks.CheckCount(n); err != nil {
		return nil, err
	}
	kind, err := guest.Lookup[W]()
	if err != nil {
		return nil, err
	}
	encoded, err := kind.Program(program)
	if err != nil {
		return nil, unsendable(program, -1, err)
	}
	if len(encoded) > limit.State/n {
		return nil, fmt.Errorf("the ranks' copies of the program's fields take over %s; put large ones in resource.Data",
			limit.MiB(limit.State))
	}
	// The job has a piece for each slot that it could use. The home then gives ranks to the slots that take one.
	pieces := slices.Repeat([][]byte{encoded}, n)
	s := submission{job: kind.Job(guest.Map), roots: slices.Values(pieces), leaves: n, deliver: ignoreDeliveries}
	s.job.Ranks = n
	s.fields = fieldNames[W, R]()
	end, err := c.submit(ctx, s, opts)
	switch {
	case err != nil:
		return nil, err
	case end.fatal != nil && end.fatal.Index >= 0:
		failed := pieceError(*end.fatal)
		failed.Index = -1
		return nil, fmt.Errorf("rank %d: %w", end.fatal.Index, failed)
	case end.fatal != nil:
		return nil, jobError(end.fatal)
	}
	each, _, err := frame.Next[[][]byte](end.result)
	results, decodeErr := kind.RankResults(each)
	return results, undecodable(errors.Join(err, decodeErr))
}

// Member makes the client rank 0 of a job of [Ranks], for input and output. Ranks then calls run once,
// with a context for package group. Rank 0's result is the zero value.
func Member(run func(ctx context.Context) error) Option { return func(o *options) { o.member = run } }

func (s *submission) checkRanks() error {
	isRanks := s.job.Ranks > 0
	switch {
	case !isRanks && s.member != nil:
		return errors.New("client.Member is only for client.Ranks")
	case isRanks && s.tries != 0:
		return errors.New("client.Ranks doesn't take client.Tries, since its ranks run again from a checkpoint")
	case isRanks && (len(s.bindings) > 0 || s.leafTimeout > 0):
		return errors.New("client.Ranks takes neither client.Share nor client.LeafTimeout; " +
			"ranks share values by messages, and a context can limit the job's time")
	}
	return nil
}
