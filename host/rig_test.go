package host_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"log/slog"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/javelin/javelin/host"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/slot/guest"
	"github.com/javelin/javelin/internal/slot/sandbox"
	"github.com/javelin/javelin/internal/test/memnet"
	"github.com/javelin/javelin/internal/transport/identity"
	"github.com/javelin/javelin/internal/transport/link"
	"github.com/javelin/javelin/internal/ui/metrics"
)

const (
	gib = 1 << 30
	// program is the content of every job's guest.
	program = "the guest's bytes"
	// patience is how long, in fake time, a test waits for what the host should do.
	patience = time.Minute
)

// rig is a real host, with a network in memory. The test plays its brokers and its slots' processes.
type rig struct {
	*host.Host
	t          *testing.T
	terms      host.Terms
	network    *memnet.Network
	authority  *identity.Authority
	researcher *identity.Member
	broker     *broker // the one that the name server lists at first
	pieces     lease.Mint
	started    chan *process

	stop    context.CancelFunc // ends the latest Run
	stopped chan error         // gets its result

	mu     sync.Mutex
	listed string // the address of the one broker that the name server lists
}

// inFakeTime runs a test on an enrolled host of one slot, which isn't running yet.
func inFakeTime(t *testing.T, test func(*testing.T, *rig)) {
	t.Helper()
	memnet.Test(t, func(t *testing.T, network *memnet.Network) {
		r := &rig{t: t, network: network, pieces: lease.Mint{Origin: 7}, started: make(chan *process, 16)}
		r.startServers()
		r.terms = host.Terms{
			Name:      "laptop",
			Slots:     1,
			Runner:    sandbox.Wasm,
			Memory:    gib,
			MaxMemory: 4 * gib,
			Disk:      gib,
			Route:     link.Route{Dialer: network},
		}
		var err error
		r.Host, err = host.New(t.Context(), host.Config{
			Terms:   r.terms,
			Dir:     t.TempDir(),
			Invite:  r.authority.Invite(identity.Host).Word(),
			Log:     slog.New(slog.DiscardHandler),
			Metrics: metrics.New(),
			Start:   r.startProcess,
		})
		check(t, err)
		test(t, r)
	})
}

// run starts the host, which runs until r.stop or the end of the test.
func (r *rig) run() {
	ctx, stop := context.WithCancel(r.t.Context())
	stopped := make(chan error, 1)
	r.stop = stop
	r.stopped = stopped
	var running sync.WaitGroup
	running.Go(func() { stopped <- r.Run(ctx) })
	r.t.Cleanup(running.Wait)
}

// signedGuest describes program, as signed by a member.
func signedGuest(signer *identity.Member) wire.Guest {
	hash := sha256.Sum256([]byte(program))
	return wire.Guest{Platform: "wasip1/wasm", Hash: hash, Size: int64(len(program)), Signature: signer.SignGuest(hash)}
}

// offer sends the Start of a job, with its guest and one slot.
func (r *rig) offer(to *visit, start wire.Start) {
	r.t.Helper()
	to.send(wire.ToHost{Start: &start, Guests: []wire.Guest{signedGuest(r.researcher)}, Allot: &wire.Allot{Slots: 1}})
}

// grant gives the job a piece, and waits until the process has it.
func (r *rig) grant(to *visit, p *process) lease.ID {
	r.t.Helper()
	piece := lease.Node{ID: r.pieces.Next(), Data: []byte("work")}
	to.send(wire.ToHost{Order: &lease.Order{Grant: &piece}})
	equal(r.t, "the process's piece", p.reply().Piece.ID, piece.ID)
	return piece.ID
}

// startBusy runs the host until its slot is working on a piece.
func (r *rig) startBusy(start wire.Start) (*visit, *process, lease.ID) {
	r.t.Helper()
	r.run()
	v := r.broker.welcome()
	r.offer(v, start)
	v.serveGuest(program)
	p := r.nextProcess()
	p.call(guest.Call{})
	return v, p, r.grant(v, p)
}

// process is a sandbox.Slot whose guest the test plays.
type process struct {
	t       *testing.T
	spec    sandbox.Spec
	print   func(text []byte)
	calls   chan guest.Call
	replies chan guest.Reply
	alive   context.Context
	crash   context.CancelCauseFunc
}

func (r *rig) startProcess(ctx context.Context, spec sandbox.Spec, show func([]byte)) (sandbox.Slot, error) {
	p := &process{t: r.t, spec: spec, print: show, calls: make(chan guest.Call, 1), replies: make(chan guest.Reply, 1)}
	p.alive, p.crash = context.WithCancelCause(ctx)
	r.started <- p
	return p, nil
}

func (r *rig) nextProcess() *process {
	r.t.Helper()
	return await(r.t, "a process", r.started)
}

func (p *process) Receive() (guest.Call, string, error) {
	select {
	case call := <-p.calls:
		return call, "", nil
	case <-p.alive.Done():
		return guest.Call{}, "", context.Cause(p.alive)
	}
}

func (p *process) Send(reply *guest.Reply) error {
	p.replies <- *reply
	return nil
}

func (p *process) Exited() <-chan struct{} { return p.alive.Done() }

func (p *process) Close(talkErr error) sandbox.Ending {
	p.crash(talkErr)
	return sandbox.Ending{Cause: context.Cause(p.alive).Error()}
}

// call makes a call, and returns once the host has done all that follows from it.
func (p *process) call(call guest.Call) {
	p.calls <- call
	synctest.Wait()
}

// finish reports that the process's piece was one leaf, which is done.
func (p *process) finish() {
	p.call(guest.Call{Tree: []lease.Node{{State: lease.Done, Data: []byte("result")}}, Leaves: 1})
}

// request makes a call from inside a leaf.
func (p *process) request(request guest.Aside) { p.call(guest.Call{Aside: &request, Within: true}) }

func (p *process) reply() guest.Reply {
	p.t.Helper()
	return await(p.t, "a reply", p.replies)
}

// timeToExit waits for the process to be killed, and returns how long that took.
func (p *process) timeToExit() time.Duration {
	p.t.Helper()
	began := time.Now()
	await(p.t, "the end of the process", p.Exited())
	return time.Since(began)
}

var errSegfault = errors.New("signal 11")

// await returns the next value from a channel, and fails the test if none comes.
func await[T any](t *testing.T, what string, from <-chan T) T {
	t.Helper()
	select {
	case value := <-from:
		return value
	case <-time.After(patience):
		t.Fatalf("waited %v for %s", patience, what)
		panic("unreachable")
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}
