//go:build !javelin_guest

package client

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/javelin/javelin/internal/mirror"
	"github.com/javelin/javelin/internal/pool"
	"github.com/javelin/javelin/internal/protocol/plain"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/researcher/clientdir"
	"github.com/javelin/javelin/internal/slot/port"
)

// follower is the thin loop around a mirror.Job or a pool: it moves the messages, and does what the job decides.
type follower struct {
	*connection
	job mirror.Decider
	// needs are the features that the job's home must have.
	needs wire.Features
	// hasNews is a pool's, and says that its program has submitted or cancelled items.
	hasNews  <-chan struct{}
	deliver  func(outputs, failures []byte) bool
	bindings port.Bindings
	watch    *watch
	member   member
	// farewell, unless nil, is the stream's last message.
	farewell *wire.FromClient
	// isImmovable says that the job is counted among the connection's immovable ones.
	isImmovable bool
}

var (
	errStreamBroke = errors.New("the job's stream broke")
	errLoopLeft    = errors.New("the program wants no more results")
)

// followToEnd returns neither an ending nor an error if the program has asked for no more results.
func (f *follower) followToEnd(ctx context.Context) (*ending, error) {
	for {
		session, err := f.awaitSession(ctx)
		if err != nil {
			return nil, err
		}
		end, err := f.follow(ctx, session)
		if errors.Is(err, errLoopLeft) {
			return nil, nil
		}
		if !errors.Is(err, errStreamBroke) {
			return end, err
		}
	}
}

// follow runs the job on one stream.
func (f *follower) follow(ctx context.Context, s *session) (*ending, error) {
	if err := checkFeatures(s.features, f.needs); err != nil {
		return nil, err
	}
	greeting, err := f.job.Connect(s.broker.ID)
	if err != nil {
		return nil, err
	}
	f.offer(s, f.wanted(s))
	f.offerInputs(s)
	st, err := f.openStream(s, greeting)
	if err != nil {
		return nil, err
	}
	defer func() {
		f.sendLastFeeds(st)
		st.close(f.farewell)
	}()
	if f.job.Name() == nil {
		// The program may be stuck in its loop over the results, and hosts shouldn't compute on for that.
		stopWatching := context.AfterFunc(ctx, func() { st.close(&wire.FromClient{Close: true}) })
		defer stopWatching()
	}

	for {
		if err := f.sendPending(st); err != nil {
			return nil, err
		}
		select {
		case <-ctx.Done():
			return nil, f.stopped(ctx)
		case <-f.hasNews:
		case call := <-f.member.calls:
			f.member.Call(call)
		case <-s.usable.Done():
			if refusal, ok := errors.AsType[*wire.Refusal](context.Cause(s.usable)); ok {
				f.leave(mirror.Failed)
				return nil, refusal
			}
			return nil, errStreamBroke
		case msg, ok := <-st.in:
			if ctx.Err() != nil {
				return nil, f.stopped(ctx)
			}
			if !ok {
				s.End(errors.New("the connection closed"))
				return nil, errStreamBroke
			}
			end, err := f.hear(ctx, s, st, msg)
			if end != nil || err != nil {
				return end, err
			}
		}
	}
}

// sendPending sends the feeds that the broker has room for, and the calls of the client's own rank.
func (f *follower) sendPending(st *stream) error {
	for feed := f.job.NextFeed(); feed != nil; feed = f.job.NextFeed() {
		st.out.Put(wire.FromClient{Feed: feed})
	}
	if err := f.job.FeedErr(); err != nil {
		f.leave(mirror.Hopeless)
		return err
	}
	for _, call := range f.member.Flush() {
		st.out.Put(wire.FromClient{Call: &call})
	}
	return nil
}

// sendLastFeeds hands over what a named pool was holding back, as far as the broker has room.
func (f *follower) sendLastFeeds(st *stream) {
	if items, isPool := f.job.(lockedPool); isPool && f.job.Name() != nil {
		items.hurry()
		_ = f.sendPending(st) // its only error has ended the job already
	}
}

// hear returns neither an ending nor an error while the job goes on.
func (f *follower) hear(ctx context.Context, s *session, st *stream, msg wire.ToClient) (*ending, error) {
	step := f.job.Hear(msg)
	f.setImmovable(!f.job.CanMove())
	if msg.Delivery != nil && msg.Delivery.Mark.Stays {
		f.hasOutputs.Store(true)
	}
	for _, reply := range step.Replies {
		st.out.Put(reply)
	}
	if step.EqualPanic != "" {
		f.noteOnce("the result's Equal method panicked, so two results count as different: " +
			plain.Line(step.EqualPanic, 300))
	}
	switch {
	case errors.Is(step.Err, mirror.ErrCantRewind):
		f.leave(mirror.Failed)
		return nil, step.Err
	case errors.Is(step.Err, pool.ErrHopeless):
		f.leave(mirror.Hopeless)
		return nil, step.Err
	case step.Err != nil:
		return nil, step.Err
	case step.Reconnect:
		return nil, errStreamBroke
	case step.Opened != nil:
		return nil, f.noteOpened(step, s.broker)
	case step.Fresh != nil:
		return f.pass(ctx, step.Fresh)
	default:
		return nil, f.hearNews(ctx, s, msg)
	}
}

// hearNews handles the messages that change nothing in the mirror.
func (f *follower) hearNews(ctx context.Context, s *session, msg wire.ToClient) error {
	switch {
	case msg.Letter != nil && f.member.calls != nil:
		if err := f.member.hear(*msg.Letter); err != nil {
			f.leave(mirror.Failed)
			return err
		}
	case msg.Outvoted != "":
		f.display.Note("the host %s was outvoted on a piece, so it is wrong or the program isn't deterministic; "+
			"its unconfirmed work is done again, and all its work is now checked", plain.Line(msg.Outvoted, 100))
	case msg.Caught != "":
		f.display.Note("the host %s keeps returning wrong results; "+
			"it is banned, and its unconfirmed work is done again", plain.Line(msg.Caught, 100))
	case msg.Printed != nil && msg.Printed.Profile != nil && f.config.Profile != "":
		f.profiles.add(msg.Printed.Profile)
	case msg.Printed != nil:
		f.watch.print(msg.Printed)
	case msg.Progress != nil:
		return f.hearProgress(ctx, s, *msg.Progress)
	}
	return nil
}

// hearProgress shows the progress, and sends the guests and the data that the home lacks.
func (f *follower) hearProgress(ctx context.Context, s *session, progress wire.Progress) error {
	f.offer(s, progress.Lacking)
	f.watch.update(progress)
	err := f.supply(ctx, s, progress.Missing)
	if errors.Is(err, errNoData) {
		f.leave(mirror.Hopeless)
	} else if err != nil {
		f.leave(mirror.Failed)
	}
	return err
}

func (f *follower) noteOpened(step mirror.Step, broker clientdir.Home) error {
	name := f.job.Name()
	f.watch.wasOpened = true
	if step.Moved {
		f.display.Note("the job goes on at %s, from this client's copy of it", broker.Address)
	}
	if step.Opened.Rewind != nil {
		f.display.Note("the broker has gone back to a back-up; the job goes on from there, so some pieces run again")
	}
	if name != nil && step.Opened.Again {
		f.display.Note("job %d of %q starts anew: its earlier results stayed behind when the job moved to this broker",
			name.Ordinal+1, name.Name)
	}
	if changed := step.Opened.Changed; name != nil && changed != "" {
		f.display.Note("job %d of %q starts anew, because %s changed; its earlier results are kept until `javelin cancel %[2]s`. %[4]s",
			name.Ordinal+1, name.Name, plain.Line(changed, 100), mirror.AcrossChanges)
	}
	if name != nil && step.Opened.Earlier != nil {
		f.watch.attached(name, *step.Opened.Earlier)
	}
	return f.noteHome(broker)
}

// pass hands fresh results to the program. It returns an ending if they are the job's last.
func (f *follower) pass(ctx context.Context, d *wire.Delivery) (*ending, error) {
	if f.config.Report != "" {
		f.watch.countFailures(d.Failures)
	}
	f.watch.count(d.Mark.Leaves)
	if d.End != nil {
		f.watch.update(d.End.Progress)
		f.watch.end = d.End
		f.watch.endCameAt = time.Now()
	}
	var wantsMore bool
	f.display.Aside(func() { wantsMore = f.deliver(d.Outputs, d.Failures) })

	switch {
	case ctx.Err() != nil: // the delivery may have been cut short, so its End doesn't count
		cause := f.stopped(ctx)
		if !wantsMore {
			return nil, errLoopLeft
		}
		return nil, cause
	case !wantsMore:
		f.cancel()
		return nil, errLoopLeft
	case d.End != nil:
		return f.finish(ctx, d)
	}
	return nil, nil
}

// finish reads the last values of the job's named resources, and leaves the job.
func (f *follower) finish(ctx context.Context, last *wire.Delivery) (*ending, error) {
	if len(f.bindings) > 0 {
		if err := f.readBack(ctx, f.job.ID(), f.bindings); err != nil {
			f.leave(mirror.Failed)
			return nil, err
		}
	}
	f.leave(mirror.Finished)
	return &ending{result: last.End.Result, fatal: last.End.Fatal, doubt: plain.Line(last.Mark.Doubt, 300)}, nil
}

// stopped leaves a job whose context has ended, and returns the cause.
func (f *follower) stopped(ctx context.Context) error {
	cause := context.Cause(ctx)
	programIsEnding := errors.Is(cause, errInterrupted) || errors.Is(cause, errClosed)
	if !programIsEnding {
		f.cancel()
		return cause
	}
	f.leave(mirror.Interrupted)
	name := f.job.Name()
	if errors.Is(cause, errDetached) {
		return cause
	}
	if name != nil && f.farewell != nil {
		f.display.Note("the job %q is stopped: it has moved, and no later run could get the results from before that",
			name.Name)
	} else if name != nil {
		f.display.Note("the job %q is kept; "+
			"run the same command again to go on with it, or end it with `javelin cancel %[1]s`", name.Name)
		if f.owesGuests() {
			f.display.Note("the program hasn't reached the broker for every kind of host yet, " +
				"so some hosts, or all, can't work on the job until you run it again")
		}
	}
	return cause
}

// cancel leaves a job that the program wants no more of.
func (f *follower) cancel() {
	f.leave(mirror.Cancelled)
	name := f.job.Name()
	switch {
	case name == nil:
	case f.homeHas(wire.Pools):
		f.noteOnce(fmt.Sprintf("the job %q is stopped; its results so far are kept for the next run, and for `javelin results %[1]s`", name.Name))
	default:
		f.noteOnce(fmt.Sprintf("the job %q is cancelled; its broker is of release 1, and so doesn't keep its results", name.Name))
	}
}

// leave settles whether the stream ends with a Close.
func (f *follower) leave(why mirror.Parting) { f.farewell = f.job.Farewell(why) }

// setImmovable keeps the connection to this broker for as long as the job can't move.
func (f *follower) setImmovable(immovable bool) {
	if immovable == f.isImmovable {
		return
	}
	f.isImmovable = immovable
	if immovable {
		f.immovable.Add(1)
	} else {
		f.immovable.Add(-1)
	}
}
