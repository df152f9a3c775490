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
	started  bool
	calls    []made
	prelude  int
	cursor   int  // the calls that have gone under this token
	awaiting bool // the last of those has no answer

	size, checkpoints int
	gap, gapInPrelude bool
}

type made struct {
	ranks.Call
	answered bool
	digest   uint64
}

// Call takes a call of the client's function.
func (m *Member) Call(c ranks.Call) {
	if m.size > m.Log && m.cursor == len(m.calls) {
		m.cut()
		m.gap, m.gapInPrelude = true, m.gapInPrelude || m.prelude == 0
	}
	m.calls, m.size = append(m.calls, made{Call: c}), m.size+4*ranks.Size()+ranks.Size(c.Parts...)
}

func (m *Member) cut() {
	m.calls, m.cursor, m.size, m.gap = slices.Clone(m.calls[:m.prelude]), m.prelude, 0, m.gapInPrelude
}

// Flush returns the calls that are to go to the home.
func (m *Member) Flush() (calls []ranks.Call) {
	for ; m.token != 0 && !m.awaiting && m.cursor < len(m.calls); m.cursor++ {
		c := m.calls[m.cursor].Call
		c.Token, m.awaiting = m.token, c.Wait
		calls = append(calls, c)
	}
	return calls
}

// Hear takes a letter. It returns the Start of the client's function, or the Answer that this waits for, or neither.
func (m *Member) Hear(l ranks.Letter) (*ranks.Start, *ranks.Answer, error) {
	switch {
	case l.Answer != nil && m.awaiting:
		answer, err := m.answered(l.Answer)
		return nil, answer, err
	case l.Start == nil:
		m.token, m.awaiting = 0, false
	case m.gap:
		return nil, nil, fmt.Errorf("the client's rank has to repeat its calls after a fault, and they took over %s; make checkpoints more often", limit.MiB(m.Log))
	default:
		if m.token, m.cursor, m.awaiting = l.Start.Token, 0, false; !m.started {
			m.started = true
			return l.Start, nil, nil
		}
	}
	return nil, nil, nil
}

func (m *Member) answered(a *ranks.Answer) (*ranks.Answer, error) {
	m.awaiting = false
	c := &m.calls[m.cursor-1]
	sum := digest("", a.Parts, a.Rank, a.Tag, a.Size)
	switch {
	case c.Kind == ranks.Restore && !c.answered:
		c.answered, m.prelude, m.checkpoints = true, m.cursor, a.Checkpoints
	case c.Kind == ranks.Checkpoint || c.Kind == ranks.Restore && a.Checkpoints > m.checkpoints: // whose own answer was lost
		m.checkpoints = a.Checkpoints
		m.cut()
	case !c.answered:
		if c.answered, c.digest = true, sum; c.From == ranks.Any {
			c.Matched = new(a.Rank)
		}
	case c.Kind == ranks.Restore || c.Kind == ranks.Clock || c.digest == sum:
		return nil, nil
	default:
		return nil, fmt.Errorf("the ranks went back to their last checkpoint, and then the client's %s got other values than before. "+
			"What it receives must not depend on Wtime, on the order of messages from any rank, or on chance", describe(&c.Call))
	}
	return a, nil
}
