package mirror

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/javelin/javelin/internal/protocol/spec"
	"github.com/javelin/javelin/internal/protocol/wire"
)

// loop is an Each whose job can't move, and whose results are single letters.
type loop struct {
	t       *testing.T
	job     *Job
	seq     uint64
	epoch   uint32
	yielded string
}

func newLoop(t *testing.T) *loop {
	j := newJob(t, "", []byte("root"))
	j.open.Spec.Job.Mode = spec.Each
	j.repeats.nextResult = func(outputs []byte) ([]byte, error) { return outputs[1:], nil }
	openAt(t, j, "a")
	return &loop{t: t, job: j}
}

// get has the home deliver each word, and the job's end for a full stop. It returns the first error.
func (l *loop) get(words string) error {
	for word := range strings.FieldsSeq(words) {
		l.seq++
		d := wire.Delivery{Seq: l.seq, Outputs: []byte(word), Mark: wire.Mark{Stays: true, Fed: 1}}
		if word == "." {
			d.Outputs = nil
			d.End = &wire.End{}
		}
		step := deliver(l.job, d)
		if step.Err != nil {
			return step.Err
		}
		l.yielded += string(step.Fresh.Outputs)
	}
	return nil
}

func (l *loop) mustGet(words, want string) {
	l.t.Helper()
	if err := l.get(words); err != nil || l.yielded != want {
		l.t.Fatalf("after %q the loop has had %q, not %q: %v", words, l.yielded, want, err)
	}
}

func (l *loop) rewind(to wire.Rewind) error {
	l.t.Helper()
	if open := connect(l.t, l.job, "a").Open; !open.Rewinds {
		l.t.Fatal("a client with no mirror doesn't offer to go back")
	}
	l.seq = to.Shared
	l.epoch++
	return l.job.Hear(wire.ToClient{Opened: &wire.Opened{ID: "job", Epoch: l.epoch, Rewind: &to}}).Err
}

func (l *loop) mustRewind(shared uint64) {
	l.t.Helper()
	if err := l.rewind(wire.Rewind{Shared: shared, Fed: 1}); err != nil {
		l.t.Fatal(err)
	}
}

func TestAnEachYieldsNothingTwiceAfterARewind(t *testing.T) {
	l := newLoop(t)
	l.mustGet("ab cc d", "abccd")
	l.mustRewind(1)
	l.mustGet("ec d", "abccd") // the new result waits for the second c
	l.mustGet("cc", "abccdec")
	l.mustGet("f .", "abccdecf")
}

func TestWhatWasHeldBackIsNoRepeatAfterASecondRewind(t *testing.T) {
	l := newLoop(t)
	l.mustGet("a b c", "abc")
	l.mustRewind(1)
	l.mustGet("x b y", "abc")
	l.mustRewind(2)
	l.mustGet("y cb .", "abcxy")

	want := []wire.Life{{Epoch: 0, Last: 1}, {Epoch: 1, Last: 2}}
	if lives := connect(t, l.job, "a").Open.Lives; !slices.Equal(lives, want) {
		t.Errorf("the client claims the lives %v", lives)
	}
}

func TestALeafThatGivesAnotherResultEndsTheLoopWithAnError(t *testing.T) {
	l := newLoop(t)
	l.mustGet("a b", "ab")
	l.mustRewind(1)
	if err := l.get("B c ."); !errors.Is(err, ErrCantRewind) || l.yielded != "ab" {
		t.Errorf("the loop has had %q: %v", l.yielded, err)
	}
}

func TestARewindBeyondWhatTheClientHasIsRefused(t *testing.T) {
	l := newLoop(t)
	l.mustGet("a b", "ab")
	if err := l.rewind(wire.Rewind{Shared: 1}); !errors.Is(err, ErrCantRewind) {
		t.Errorf("with a feed lost: %v", err)
	}

	l = newLoop(t)
	large := make([]byte, keptIfStays/2)
	for seq := range uint64(2) {
		deliver(l.job, wire.Delivery{Seq: seq + 1, Outputs: large, Mark: wire.Mark{Stays: true}})
	}
	if err := l.rewind(wire.Rewind{Fed: 1}); !errors.Is(err, ErrCantRewind) {
		t.Errorf("with results forgotten: %v", err)
	}
}

func TestAJobOfWhichNothingIsStoredCanStillMove(t *testing.T) {
	j := newJob(t, "name", []byte("root"))
	connect(t, j, "a")
	j.Hear(wire.ToClient{Opened: &wire.Opened{ID: "earlier", Earlier: &wire.Mark{}}})
	if !j.CanMove() || j.NextFeed() == nil {
		t.Error("the client can't bring back a job that its home is yet to store")
	}
}
