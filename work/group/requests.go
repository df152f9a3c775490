package group

import (
	"errors"

	"github.com/javelin/javelin/internal/slot/ranks"
)

// Request is a receive that [Irecv] has begun.
type Request[T any] struct{ request }

// Pending is a *[Request] of any type, so that one call can wait for several types.
type Pending interface{ pending() *request }

type request struct {
	own    *ranks.Rank
	posted ranks.Posted
	// isTaken says that Wait or WaitAny has returned it, or that it is cancelled.
	isTaken bool
}

func (r *request) pending() *request { return r }

var errCancelled = errors.New("the receive was cancelled")

// Irecv begins a receive of Ts, and returns at once. A message goes to the earliest receive that it suits,
// whatever the order in which they are waited for. No receive may be open at a [Restore] or a [Save].
func Irecv[T any](g *Group, from, tag int) (*Request[T], error) {
	r := &Request[T]{}
	if _, err := encode[T](nil); err != nil {
		return nil, failed("Irecv", err)
	}
	if err := g.post(&r.request, ranks.Pattern{From: from, Tag: tag, Type: typeName[T]()}); err != nil {
		return nil, failed("Irecv", err)
	}
	return r, nil
}

func (g *Group) post(r *request, p ranks.Pattern) error {
	p.Group = g.number
	r.own = g.own
	r.posted.Pattern = p
	switch {
	case g.hasEnded():
		return errGroupEnded
	case p.From < Nobody || p.From >= g.size:
		return g.noSuchRank("sender", p.From)
	case p.Tag < Any:
		return errNegativeTag
	case p.From == Nobody:
		r.posted.Answer = &ranks.Answer{Rank: Nobody, Tag: Any}
		return nil
	}
	return g.own.Post(&r.posted)
}

func (r *request) await(call string, poll bool) error {
	if r.isTaken && r.posted.Answer == nil {
		return failed(call, errCancelled)
	}
	return failed(call, r.own.Await(call, poll, &r.posted))
}

func (r *request) status() Status {
	if r.posted.Answer == nil {
		return Status{Nobody, Any}
	}
	return Status{r.posted.Answer.Rank, r.posted.Answer.Tag}
}

// Wait returns the message, once it has come. A further call returns another copy.
func (r *Request[T]) Wait() ([]T, Status, error) { return r.wait("Wait") }

func (r *Request[T]) wait(call string) ([]T, Status, error) {
	if err := r.await(call, false); err != nil {
		return nil, r.status(), err
	}
	r.isTaken = true
	values, err := joined[T](call, r.posted.Answer.Parts)
	return values, r.status(), err
}

// Test reports whether Wait would return at once.
func (r *Request[T]) Test() (bool, error) {
	err := r.await("Test", true)
	return r.posted.Answer != nil, err
}

// Cancel ends the receive, unless that already has a message, which Wait then returns. It reports whether the receive is cancelled.
func (r *Request[T]) Cancel() bool {
	if r.posted.Answer != nil {
		return false
	}
	r.own.Withdraw(&r.posted)
	r.isTaken = true
	return true
}

// WaitAny returns the place of a request whose Wait would return at once. It passes over those that it
// has returned before, and those that were waited for or cancelled. If there are no others it returns -1.
func WaitAny[R Pending](requests ...R) (int, error) {
	for {
		var open []*ranks.Posted
		for i, each := range requests {
			r := each.pending()
			switch {
			case r.isTaken:
			case r.posted.Answer != nil:
				r.isTaken = true
				return i, nil
			default:
				open = append(open, &r.posted)
			}
		}
		if len(open) == 0 {
			return -1, nil
		}
		if err := requests[0].pending().own.Await("WaitAny", false, open...); err != nil {
			return -1, failed("WaitAny", err)
		}
	}
}

// WaitAll returns when the Wait of each request would return at once.
func WaitAll[R Pending](requests ...R) error {
	for _, each := range requests {
		r := each.pending()
		if r.isTaken {
			continue
		}
		if err := r.await("WaitAll", false); err != nil {
			return err
		}
	}
	return nil
}

// Probe waits for a message of any type, and leaves it. A Recv with its Status then gets that message.
func (g *Group) Probe(from, tag int) (Status, error) {
	status, _, err := g.probe("Probe", from, tag, false)
	return status, err
}

// Iprobe is Probe that doesn't wait, and reports whether there is such a message.
func (g *Group) Iprobe(from, tag int) (status Status, found bool, err error) {
	return g.probe("Iprobe", from, tag, true)
}

func (g *Group) probe(call string, from, tag int, poll bool) (Status, bool, error) {
	var r request
	if err := g.post(&r, ranks.Pattern{From: from, Tag: tag, Peek: true}); err != nil {
		return r.status(), false, failed(call, err)
	}
	defer g.own.Withdraw(&r.posted)
	err := r.await(call, poll)
	return r.status(), r.posted.Answer != nil, err
}
