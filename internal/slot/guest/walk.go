package guest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"reflect"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/plain"
	"github.com/javelin/javelin/internal/slot/port"
)

// walk runs one job's pieces depth first. A step is the Split of one piece,
// with its Do if it is a leaf, or one Join.
type walk[W Task[R], R any] struct {
	*server
	*Kind[W, R]
	pace
	ctx  context.Context
	mode Mode
	// reusesResults says that a result has no way to refer to the list that Join was given, so the next Join can have that list.
	reusesResults bool
	// deadline, unless zero, is a leaf's time by the slot's stopwatch. cutShort is of the latest leaf that had one.
	deadline time.Duration
	cutShort bool

	stack   []frame[W, R]
	index   int            // in a Map, the place of stack[0].parts[0] among the job's items
	method  string         // the researcher's method that is running, if any
	changed bool           // a step has finished since the last report
	trouble *lease.Trouble // the crashes that the piece came with

	// What the next leaf has saved, and that leaf as it was before it began.
	saved, pristine []byte
	locking         bool // the running leaf has asked for a lock

	// What the next report will carry.
	news    Call
	outputs bytes.Buffer
	failed  int
	dropped int // parts that could not be sent
}

func newWalk[W Task[R], R any](s *server, k *Kind[W, R], job *Job) *walk[W, R] {
	w := &walk[W, R]{server: s, Kind: k, pace: newPace(s.Alarm != nil, s.Far), mode: job.Mode}
	w.reusesResults = isFlat(reflect.TypeFor[R]())
	w.deadline = atShare(s.settings.Deadline, s.reply.Share)
	w.mayTellItems = s.settings.TellsItems && !s.Far
	s.view = port.NewView(job.Resources, w)
	if s.view.HasBound() {
		w.maxListen = boundListen
	}
	w.ctx = port.WithView(context.WithValue(s.Context, keeperKey{}, keeper(w)), s.view)
	return w
}

func (w *walk[W, R]) run(piece *lease.Node) {
	defer func() { w.stack = nil }()
	w.news = Call{}
	w.changed = false
	w.trouble = piece.Trouble
	w.saved = nil
	w.pristine = nil
	w.unlock()
	w.outputs.Reset()
	head, frames, rest, err := w.decode(piece.Data, w.mode == Run)
	switch {
	case err != nil:
		w.abort(lease.Failure{Index: -1, Cause: "a piece can't be decoded in its slot: " + err.Error()})
		return
	case len(rest) > 0 && w.trial != nil && w.trial.Crash != "":
		w.abort(lease.Failure{Index: -1, Cause: "Join: " + w.trial.Crash})
		return
	case len(rest) > 0:
		w.joinChain(frames[0].done, rest, piece)
		return
	}
	slices.Reverse(frames)
	w.stack = frames
	w.index = head.Index
	w.saved = head.Saved
	w.begin(w.Now(), suspicion(piece), piece.Mute)
	w.inherit(head.Care)
	goOn := true
	if w.trial != nil {
		goOn = w.beginTrial()
	}
	if goOn && suspicion(piece) >= suspectGuilty(w.settings.Tries) && !w.finished() {
		goOn = w.fail(piece.Trouble.Last) // the first step has crashed on every try
	}
	for goOn {
		failure, stopped := w.steps()
		if stopped || w.abandoned.Load() {
			return
		}
		goOn = w.fail(failure)
	}
}

func (w *walk[W, R]) top() *frame[W, R] { return &w.stack[len(w.stack)-1] }
func (w *walk[W, R]) finished() bool    { return len(w.stack) == 1 && len(w.stack[0].todo()) == 0 }

// steps is the hot loop. It runs until the piece is gone or a step fails.
func (w *walk[W, R]) steps() (failure lease.Failure, stopped bool) {
	defer w.catch(&failure)
	for {
		f := w.top()
		if f.next == len(f.parts) && (len(w.stack) == 1 || w.mode != Run) {
			if len(w.stack) == 1 {
				w.finish(f.done)
				return failure, true
			}
			w.pop()
			continue
		}
		if w.fuel <= 0 || w.alarmed.Load() {
			goOn := w.pause()
			if !goOn {
				return failure, true
			}
			f = w.top()
			if f.next == len(f.parts) && (len(w.stack) == 1 || w.mode != Run) {
				continue
			}
		}
		w.fuel--
		var err error
		if f.next == len(f.parts) {
			err = w.join(f)
		} else {
			stopped, err = w.visit(f)
			if stopped {
				return failure, true
			}
		}
		if err != nil {
			return w.returned(err), false
		}
		w.method = ""
		w.changed = true
		if len(w.saved) > 0 || w.pristine != nil {
			w.saved = nil
			w.pristine = nil
		}
	}
}

// visit splits f's next part or, if that is a leaf, does it.
func (w *walk[W, R]) visit(f *frame[W, R]) (stopped bool, err error) {
	if w.mode != Map {
		w.method = "Split"
		parts, err := w.Split(f.parts[f.next], w.ctx)
		if err != nil {
			return false, err
		}
		if len(parts) > 0 && len(w.stack) > limit.Depth {
			return false, fmt.Errorf("the tree is over %d levels deep; make sure that Split returns no parts for a leaf", limit.Depth)
		}
		if len(parts) > 0 {
			w.push(f, parts)
			return false, nil
		}
	}
	if w.careful > 0 {
		dropped := w.dropped
		goOn := w.isolateLeaf()
		if !goOn || w.dropped != dropped {
			return !goOn, nil // the leaf itself may be what could not be sent
		}
		f = w.top()
	}
	w.method = "Do"
	var result R
	if w.deadline > 0 {
		result, err = w.doTimed(f.parts[f.next])
	} else {
		result, err = f.parts[f.next].Do(w.ctx)
	}
	f = w.top() // a leaf that saves is cut from its stack
	if w.abandoned.Load() {
		return true, nil
	}
	var commit *lease.Commit
	if w.locking && err == nil {
		commit, err = w.view.Commit()
	}
	if err != nil {
		return false, err
	}
	if w.mode == Run {
		f.done = append(f.done, result)
	} else if err := w.emit(w.index+f.next, result); err != nil {
		return false, err
	}
	w.retire(f)
	if w.locking {
		w.news.Commit = commit
		w.unlock()
	}
	return false, nil
}

// retire counts f's next part as a finished leaf.
func (w *walk[W, R]) retire(f *frame[W, R]) {
	f.next++
	w.news.Leaves++
	w.news.Share += f.share
}

// push opens a frame for the parts that f's next part has split into.
// It fills the frame in place, since copying one costs as much as the rest of a step.
func (w *walk[W, R]) push(f *frame[W, R], parts []W) {
	piece := &f.parts[f.next]
	share := f.share / float64(len(parts))
	f.next++
	// Unless something comes back to f, the new frame takes its place, so that a chain needs no depth.
	if w.mode == Run || f.next < len(f.parts) {
		if len(w.stack) == cap(w.stack) {
			w.stack = slices.Grow(w.stack, 1)
		}
		w.stack = w.stack[:len(w.stack)+1]
	}
	opened := w.top()
	opened.piece = *piece
	opened.parts = parts
	opened.next = 0
	opened.share = share
	if w.mode == Run && cap(opened.done) < len(parts) {
		opened.done = make([]R, 0, len(parts))
	}
}

// pop leaves the top frame ready for push to fill again.
func (w *walk[W, R]) pop() {
	f := w.top()
	f.parts = nil
	if w.reusesResults && cap(f.done) <= maxReused {
		f.done = f.done[:0]
	} else {
		f.done = nil
	}
	w.stack = w.stack[:len(w.stack)-1]
}

// maxReused bounds the results for which a closed frame keeps room.
const maxReused = 256

// isFlat reports whether the values of a type are made of numbers and booleans alone.
func isFlat(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Array:
		return isFlat(t.Elem())
	case reflect.Struct:
		for i := range t.NumField() {
			if !isFlat(t.Field(i).Type) {
				return false
			}
		}
		return true
	default:
		return t.Kind() <= reflect.Complex128
	}
}

func (w *walk[W, R]) join(f *frame[W, R]) error {
	w.method = "Join"
	result, err := w.Join(f.piece, w.ctx, f.done)
	if err != nil {
		return err
	}
	w.pop()
	f = w.top()
	f.done = append(f.done, result)
	return nil
}

// emit adds a leaf's result to those that the next report streams to the client.
func (w *walk[W, R]) emit(index int, result R) error {
	w.method = ""
	start := w.outputs.Len()
	if w.mode == Map {
		w.outputs.Write(binary.AppendUvarint(w.outputs.AvailableBuffer(), uint64(index)))
		if w.cutShort {
			w.outputs.WriteByte(cutShortMark)
		}
	}
	if err := w.Results.Append(&w.outputs, &result); err != nil {
		w.outputs.Truncate(start)
		return fmt.Errorf("its result can't be sent: %w", err)
	}
	if w.outputs.Len() >= limit.Page {
		w.hurry()
	}
	return nil
}

// returned words an error from the researcher's running method.
func (w *walk[W, R]) returned(err error) lease.Failure {
	if fault, isOwn := err.(*Fault); isOwn { //nolint:errorlint // only a host's own walk returns one, and as it is
		return fault.Failure
	}
	if w.method == "" {
		return lease.Failure{Cause: err.Error()}
	}
	return lease.Failure{Cause: marked(w.method+": "+err.Error(), err)}
}

// catch turns a panic in the researcher's method into a failure.
func (w *walk[W, R]) catch(failure *lease.Failure) {
	if w.method == "" {
		return
	}
	if p := recover(); p != nil && !w.abandoned.Load() {
		*failure = lease.Failure{Cause: fmt.Sprintf("%s: panic: %v", w.method, p), Stderr: OwnStack(debug.Stack())}
	}
}

// OwnStack cuts a panicking goroutine's trace down to the researcher's frames.
func OwnStack(trace []byte) string {
	_, below, _ := strings.Cut(string(trace), "\npanic(")
	below, _, _ = strings.Cut(below, "\ngithub.com/javelin/javelin/internal/slot/guest.")
	lines := strings.SplitAfterN(below, "\n", 3)
	return lines[len(lines)-1] + "\n"
}

// fail blames the step that is next, and reports whether the walk goes on.
func (w *walk[W, R]) fail(failure lease.Failure) bool {
	w.method = ""
	w.saved = nil
	w.pristine = nil
	if w.locking {
		w.unlock()
	}
	f := w.top()
	if f.next == len(f.parts) {
		w.abort(w.blame(failure, f.piece, 0))
		return false
	}
	failure = w.blame(failure, f.parts[f.next], f.next)
	if w.mode == Run {
		w.abort(failure)
		return false
	}
	w.retire(f)
	w.addFailure(failure)
	return true
}

// addFailure reports a job's first failures one at a time, so that the host can
// tell what was printed before each, and later ones in batches.
func (w *walk[W, R]) addFailure(failure lease.Failure) {
	const batch = 32
	w.news.Failures = append(w.news.Failures, failure)
	w.changed = true
	w.failed++
	if w.failed <= batch || len(w.news.Failures) >= batch {
		w.hurry()
	}
}

// blame completes a failure of piece, which in a Map is stack[0].parts[at].
func (w *walk[W, R]) blame(failure lease.Failure, piece W, at int) lease.Failure {
	failure.Piece = cmp.Or(failure.Piece, Describe(piece))
	failure.Index = -1
	if w.mode == Map {
		failure.Index = w.index + at
	}
	failure.Cause = plain.Cut(failure.Cause, limit.Text)
	failure.Stderr = plain.Cut(failure.Stderr, limit.Text)
	return failure
}
