package exchange

import (
	"fmt"
	"slices"

	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/slot/ranks"
)

// Member is the client's rank. Its function may have read input and written output, so it never
// runs again: when the home starts the rank anew, Member repeats the calls from a log of its own.
type Member struct {
	// Log is the size past which the log is dropped.
	Log int

	token    uint64 // zero while the home has no run of it
	started  bool   // the client's function has been started
	calls    []made // the log
	prelude  int    // how many of the calls lead up to and include the Restore
	cursor   int    // how many of the calls have been sent under the present token
	awaiting bool   // the last call that was sent has had no answer

	size         int  // of the calls logged since the log was last cut
	checkpoints  int  // that the client's function knows of
	gap          bool // calls have been dropped that a new run would have to repeat
	gapInPrelude bool // some of those came before the Restore, so no checkpoint closes the gap
}

// made is a call in a Member's log.
type made struct {
	ranks.Call
	answered bool
	digest   uint64 // of the first answer
}

// Call takes a call of the client's function.
func (m *Member) Call(c ranks.Call) {
	if m.size > m.Log && m.cursor == len(m.calls) {
		m.cut()
		m.gap = true
		m.gapInPrelude = m.gapInPrelude || m.prelude == 0
	}
	m.calls = append(m.calls, made{Call: c})
	m.size += 4*ranks.Size() + ranks.Size(c.Parts...)
}

// cut drops all of the log but its prelude.
func (m *Member) cut() {
	m.calls = slices.Clone(m.calls[:m.prelude])
	m.cursor = m.prelude
	m.size = 0
	m.gap = m.gapInPrelude
}

// Flush returns the calls that are to go to the home.
func (m *Member) Flush() (calls []ranks.Call) {
	for ; m.token != 0 && !m.awaiting && m.cursor < len(m.calls); m.cursor++ {
		c := m.calls[m.cursor].Call
		c.Token = m.token
		m.awaiting = c.Wait
		calls = append(calls, c)
	}
	return calls
}

// Hear takes a letter. It returns the Start of the client's function, the Answer that the function waits for,
// or neither.
func (m *Member) Hear(l ranks.Letter) (*ranks.Start, *ranks.Answer, error) {
	switch {
	case l.Answer != nil && m.awaiting:
		answer, err := m.answered(l.Answer)
		return nil, answer, err
	case l.Start == nil:
		m.token = 0
		m.awaiting = false
	case m.gap:
		return nil, nil, fmt.Errorf("the client's rank has to repeat its calls after a fault, and they took over %s; make checkpoints more often", limit.MiB(m.Log))
	default:
		m.token = l.Start.Token
		m.cursor = 0
		m.awaiting = false
		if !m.started {
			m.started = true
			return l.Start, nil, nil
		}
	}
	return nil, nil, nil
}

// answered returns an answer if it is new to the client's function, and checks a repeated one against the first.
func (m *Member) answered(a *ranks.Answer) (*ranks.Answer, error) {
	m.awaiting = false
	c := &m.calls[m.cursor-1]
	sum := ranks.Digest("", a.Parts, a.Rank, a.Tag, a.Size)
	switch {
	case c.Kind == ranks.Restore && !c.answered:
		c.answered = true
		m.prelude = m.cursor
		m.checkpoints = a.Checkpoints
	case c.Kind == ranks.Checkpoint || c.Kind == ranks.Restore && a.Checkpoints > m.checkpoints:
		// A Restore from a later checkpoint stands in for the answer to the Save that made it, which was lost.
		m.checkpoints = a.Checkpoints
		m.cut()
	case !c.answered:
		c.answered = true
		c.digest = sum
		if c.Kind == ranks.Match {
			c.Matched = new(a.Sender)
		} else if c.From == ranks.Any {
			c.Matched = new(a.Rank)
		}
	case c.Kind == ranks.Restore || c.Kind == ranks.Clock || c.digest == sum:
		return nil, nil
	default:
		return nil, fmt.Errorf("the ranks went back to their last checkpoint, and then the client's %s got other values than before. "+
			"What it receives must not depend on Wtime, on the order of messages from any rank, or on chance", ranks.Describe(&c.Call))
	}
	return a, nil
}
