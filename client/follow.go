//go:build !javelin_guest

package client

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"flag"
	"fmt"
	"iter"
	"os"

	"github.com/javelin/javelin/deque"
	"github.com/javelin/javelin/internal/jobkind/verify"
	"github.com/javelin/javelin/internal/protocol/plain"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/slot/guest"
	"github.com/javelin/javelin/internal/slot/port"
)

// follower is the thin loop around a job.
type follower struct {
	*connection
	job
	deliver  func(outputs, failures []byte) bool
	compare  func(a, b []byte, outputs bool) bool
	bindings port.Bindings
	watch    *watch
	member   member
	// forget says that the broker is to drop the job when the stream ends.
	forget bool
	pinned bool
	// partial says that the job moved after results had come.
	partial bool
}

var errStreamBroke = errors.New("the job's stream broke")

func (c *connection) run(ctx context.Context, s submission) (*ending, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(c.open, func() { cancel(context.Cause(c.open)) })()
	leave, err := c.takePlace(ctx, s.job.Mode)
	if err != nil {
		return nil, err
	}
	defer leave()
	if s.name != c.config.Job {
		return c.runApart(ctx, s)
	}
	f := &follower{connection: c, deliver: s.deliver, compare: s.compare, bindings: s.bindings}
	if f.job.open, err = c.describe(s); err != nil {
		return nil, err
	}
	f.mirror = f.newMirror()
	var stopRoots func()
	f.nextRoot, stopRoots = iter.Pull(s.roots)
	defer stopRoots()
	var stopValues func()
	f.nextValue, stopValues = iter.Pull2(s.bindings.Initial())
	defer stopValues()
	f.watch = c.startWatch(s.leaves)
	defer f.watch.stop()
	defer f.reportUnfinished()
	defer f.pin(false)
	if s.member != nil {
		return f.followAsMember(ctx, s.member)
	}
	return f.followToEnd(ctx)
}

func (f *follower) followToEnd(ctx context.Context) (*ending, error) {
	for {
		session, err := f.awaitSession(ctx)
		if err != nil {
			return nil, err
		}
		if end, err := f.follow(ctx, session); !errors.Is(err, errStreamBroke) {
			return end, err
		}
	}
}

// takePlace bounds the jobs that run at once. An Each may be waiting for a job
// that its own loop starts, so it never makes others wait.
func (c *connection) takePlace(ctx context.Context, mode guest.Mode) (leave func(), err error) {
	if mode == guest.Each {
		select {
		case c.eachPlaces <- struct{}{}:
			return func() { <-c.eachPlaces }, nil
		default:
			return nil, fmt.Errorf("this client is in its limit of %d Each loops at once; run fewer, or give one Each a root that splits into them all", maxEach)
		}
	}
	select {
	case c.places <- struct{}{}:
		return func() { <-c.places }, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (c *connection) describe(s submission) (open wire.Open, err error) {
	open.ID, open.Leaves = wire.JobID(rand.Text()[:16]), s.leaves
	open.Spec = wire.Spec{Job: s.job, LeafTimeout: s.leafTimeout, Memory: s.memory, OneClass: s.onePlatform, Member: s.member != nil, Report: c.config.Report != ""}
	if s.steal == Deterministic {
		open.Spec.Policy = deque.Deterministic
	}
	if quorum, _ := s.verify.quorum(); quorum > 0 && c.embedded != nil {
		c.noteOnce("no verification without a network: this machine is the only host")
	} else if quorum > 0 {
		open.Spec.Job.Verified, open.Spec.Verify = true, &wire.Verify{Quorum: quorum, Spot: s.verify == SpotChecks, Equal: s.compare != nil}
	}
	if open.Spec.Job.Flags, err = travellingFlags(flag.CommandLine, os.Args[1:]); err == nil && s.name != "" {
		open.Name = c.nameOf(s, open.Spec)
	}
	return open, err
}

// pin keeps the connection to this broker while the job can't be moved.
func (f *follower) pin(pinned bool) {
	if pinned == f.pinned {
		return
	}
	if f.pinned = pinned; pinned {
		f.immovable.Add(1)
	} else {
		f.immovable.Add(-1)
	}
}

// follow runs the job on one stream.
func (f *follower) follow(ctx context.Context, s *session) (*ending, error) {
	open, ledger, ok := f.request(s.broker)
	if !ok {
		return nil, errors.New("the broker no longer has the job, and this client's copy of it was incomplete; run the program again")
	}
	f.offer(s, f.wanted(s))
	f.offerInputs(s)
	st, err := f.openStream(s, open, ledger, f.nextFeed())
	if err != nil {
		return nil, err
	}
	defer func() { st.close(f.forget) }()
	for {
		for feed := f.nextFeed(); feed != nil; feed = f.nextFeed() {
			st.out.Put(wire.FromClient{Feed: feed})
		}
		if f.err != nil {
			f.forget = true
			return nil, f.err
		}
		for _, call := range f.member.Flush() {
			st.out.Put(wire.FromClient{Call: &call})
		}
		select {
		case <-ctx.Done():
			return nil, f.stopped(ctx)
		case call := <-f.member.calls:
			f.member.Call(call)
		case <-s.usable.Done():
			if refusal, ok := errors.AsType[*wire.Refusal](context.Cause(s.usable)); ok {
				f.forget = open.Name == nil
				return nil, refusal
			}
			return nil, errStreamBroke
		case msg, ok := <-st.in:
			if !ok {
				s.End(errors.New("the connection closed"))
				return nil, errStreamBroke
			}
			if msg.Delivery != nil && !msg.Stored && msg.Delivery.End == nil {
				st.out.Put(wire.FromClient{Took: true})
			}
			if c := msg.Comparison; c != nil {
				st.out.Put(wire.FromClient{Compared: c.ID, Equal: f.equal(c)})
			}
			if end, over, err := f.hear(ctx, s, msg); over || err != nil {
				return end, err
			}
		}
	}
}

func (f *follower) equal(c *verify.Comparison) (same bool) {
	defer func() {
		if cause := recover(); cause != nil { // a liar's value may be one that Equal doesn't expect
			same = false
			f.noteOnce("the result's Equal method panicked, so two results count as different: " + plain.Line(fmt.Sprint(cause), 300))
		}
	}()
	same = f.compare != nil && len(c.A) == len(c.B)
	for i := 0; same && i < len(c.A); i++ {
		same = bytes.Equal(c.A[i], c.B[i]) || f.compare(c.A[i], c.B[i], i == 0)
	}
	return same
}

// stopped cancels the job, unless it has a name and it is the program that is ending.
func (f *follower) stopped(ctx context.Context) error {
	cause, name := context.Cause(ctx), f.job.open.Name
	if f.forget = name == nil || !errors.Is(cause, errInterrupted) && !errors.Is(cause, errClosed); f.forget {
		return cause
	}
	if f.forget = f.partial; f.partial {
		f.display.Note("the job %q is cancelled: it has moved, and no later run could get the results from before that", name.Name)
	} else {
		f.display.Note("the job %q is kept; run the same command again to go on with it, or end it with `javelin cancel %[1]s`", name.Name)
	}
	return cause
}

func (f *follower) hear(ctx context.Context, s *session, msg wire.ToClient) (end *ending, over bool, err error) {
	f.room = max(f.room, msg.Room)
	switch {
	case msg.Refusal != nil:
		return nil, true, f.refused(msg.Refusal)
	case msg.Opened != nil:
		err = f.noteOpened(msg.Opened, s.broker)
	case msg.Letter != nil && f.member.calls != nil:
		if err = f.member.hear(*msg.Letter); err != nil {
			f.forget = f.job.open.Name == nil
		}
	case msg.Outvoted != "":
		f.display.Note("the host %s was outvoted on a piece, so it is wrong or the program isn't deterministic; its unconfirmed work is done again, and all its work is now checked", plain.Line(msg.Outvoted, 100))
	case msg.Caught != "":
		f.display.Note("the host %s keeps returning wrong results; it is banned, and its unconfirmed work is done again", plain.Line(msg.Caught, 100))
	case msg.Printed != nil:
		f.watch.print(msg.Printed)
	case msg.Progress != nil:
		f.offer(s, msg.Progress.Lacking)
		f.watch.update(*msg.Progress)
		if err = f.supply(ctx, s, msg.Progress.Missing); err != nil {
			f.forget = f.job.open.Name == nil || errors.Is(err, errNoData)
		}
	case msg.Delivery != nil:
		if msg.Delivery.Mark.Stays {
			f.hasOutputs.Store(true)
		}
		fresh := f.take(msg.Delivery)
		if f.pin(f.mirror == nil); fresh {
			return f.pass(ctx, msg.Delivery)
		}
	}
	return nil, false, err
}

func (f *follower) refused(r *wire.Refusal) error {
	switch {
	case r.Reason == wire.ReasonLost && f.mirror != nil && !f.moving:
		f.moving = true
		return errStreamBroke
	case r.Reason == wire.ReasonChanged:
		return fmt.Errorf("%w; run it as it was, choose another name, or remove it with `javelin cancel %s`", r, f.job.open.Name.Name)
	}
	return r
}

func (f *follower) noteOpened(o *wire.Opened, broker string) error {
	if f.moving {
		f.partial = f.job.open.Received > 0
		f.display.Note("the job goes on at %s, from this client's copy of it", broker)
	}
	if name := f.job.open.Name; o.Again {
		f.display.Note("job %d of %q starts anew: its earlier results are not at this broker, as after a move", name.Ordinal+1, name.Name)
	}
	if o.Earlier != nil {
		f.watch.attached(f.job.open.Name, *o.Earlier)
	}
	f.welcome(o, broker)
	f.pin(f.mirror == nil)
	return f.noteHome(broker)
}

// pass hands results to the program, and reports whether the job is over.
func (f *follower) pass(ctx context.Context, d *wire.Delivery) (end *ending, over bool, err error) {
	if f.config.Report != "" {
		f.watch.countFailures(d.Failures)
	}
	if f.watch.count(d.Mark.Leaves); d.End != nil {
		f.watch.update(d.End.Progress)
		f.watch.reportEnd(d.End)
	}
	goOn := true
	f.display.Aside(func() { goOn = f.deliver(d.Outputs, d.Failures) })
	switch {
	case ctx.Err() != nil: // the delivery may have been cut short
		if err = f.stopped(ctx); !goOn {
			err = nil
		}
		return nil, true, err
	case !goOn:
		f.forget = true
		return nil, true, nil
	case d.End != nil:
		if len(f.bindings) > 0 {
			if err := f.readBack(ctx, f.job.open.ID, f.bindings); err != nil {
				f.forget = f.job.open.Name == nil
				return nil, true, err
			}
		}
		// A named job's results stay for the next run. A failure doesn't, so that the program can be mended.
		f.forget = f.job.open.Name == nil || d.End.Fatal != nil
		return &ending{d.End.Result, d.End.Fatal, plain.Line(d.Mark.Doubt, 300)}, true, nil
	}
	return nil, false, nil
}
