package dispatch

import (
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/javelin/javelin/internal/home"
	"github.com/javelin/javelin/internal/jobkind"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/spec"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/test/memdisk"
)

const (
	grace = 10 * time.Minute
	keep  = time.Hour
	linux = "linux/amd64"
)

// rig is a dispatcher with a clock and a disk that the test controls. The test plays its members.
type rig struct {
	*Dispatcher
	t     testing.TB
	time  time.Duration
	began time.Duration
	disk  *memdisk.Disk
	quota home.Quota
	mint  lease.Mint
}

func (r *rig) Now() time.Duration { return r.time - r.began }
func (r *rig) Date() time.Time    { return time.Unix(1_800_000_000, 0).Add(r.time) }

type noCredit struct{}

func (noCredit) Add([]lease.Credit)   {}
func (noCredit) Pass(_, _ string)     {}
func (noCredit) Distrust(_, _ string) {}
func (noCredit) Record(string) int    { return 0 }

func newRig(t testing.TB) *rig {
	r := &rig{t: t, disk: &memdisk.Disk{}, mint: lease.Mint{Origin: 7}}
	r.restart()
	return r
}

// restart is a crash, and a start from the disk. Nothing has been saved since.
func (r *rig) restart() {
	r.began = r.time
	r.Dispatcher = New(Config{
		ID:       "self",
		MaxHosts: 10_000,
		Grace:    grace,
		Keep:     keep,
		Quota:    r.quota,
		Clock:    r,
		Seed:     r.mint.Next().Serial,
		Credit:   noCredit{},
		Log:      slog.New(slog.DiscardHandler),
	})
	r.must(r.Recover(r.disk, func(wire.Hash) bool { return true }))
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// save commits all that is unsaved.
func (r *rig) save() {
	r.Flush()
	if batch := r.Home().Cut(); batch != nil {
		batch.Commit(r.disk)
		r.Home().Saved(batch)
	}
	r.Flush()
}

// pass lets time go by, and ends with a tick and a save.
func (r *rig) pass(d time.Duration) {
	r.time += d
	r.Tick()
	r.save()
}

// inbox is the far end of a link.
type inbox[T any] struct {
	messages []T
	closed   bool
}

func (in *inbox[T]) Put(msg T)  { in.messages = append(in.messages, msg) }
func (in *inbox[T]) Close()     { in.closed = true }
func (in *inbox[T]) Drop(error) { in.closed = true }

func (in *inbox[T]) Offer(msg T, _, _ int) bool {
	in.Put(msg)
	return true
}

func (in *inbox[T]) take() []T {
	messages := in.messages
	in.messages = nil
	return messages
}

// fakeHost is a host whose reports the test writes.
type fakeHost struct {
	inbox[wire.ToHost]
	*Host
	rig *rig
	// These count, by job, the grants that it has had and the updates that it has sent.
	grants, updates map[wire.JobID]uint64
}

func (r *rig) addHost(name string, hello wire.HostHello) *fakeHost {
	r.t.Helper()
	h := &fakeHost{rig: r, grants: map[wire.JobID]uint64{}, updates: map[wire.JobID]uint64{}}
	var refusal *wire.Refusal
	h.Host, refusal = r.AddHost(name, name, &hello, h)
	if refusal != nil {
		r.t.Fatal(refusal)
	}
	r.Flush()
	return h
}

func oneSlot() wire.HostHello { return wire.HostHello{Slots: 1, Class: linux, Memory: 1 << 30} }

func (h *fakeHost) send(msg wire.FromHost) {
	h.rig.t.Helper()
	h.rig.must(h.Hear(jobkind.Message{FromHost: msg}))
	h.rig.Flush()
}

// askForWork returns the piece that the host is granted, or nil.
func (h *fakeHost) askForWork(id wire.JobID) (piece *lease.Node) {
	h.send(wire.FromHost{Job: id, Report: &lease.Report{Status: &lease.Status{Want: 1, Got: h.grants[id]}}})
	for _, msg := range h.take() {
		if msg.Job == id && msg.Order != nil && msg.Order.Grant != nil {
			h.grants[id]++
			piece = msg.Order.Grant
		}
	}
	return piece
}

// finishLeaf takes a root of a job, and reports it done with this output.
func (h *fakeHost) finishLeaf(id wire.JobID, output string) {
	h.rig.t.Helper()
	piece := h.askForWork(id)
	if piece == nil {
		h.rig.t.Fatal("the host got no work")
		return
	}
	h.updates[id]++
	update := &lease.Update{
		ID:    piece.ID,
		Tree:  []lease.Node{{ID: h.rig.mint.Next(), State: lease.Done}},
		Yield: lease.Yield{Leaves: 1, Outputs: []byte(output)},
	}
	status := &lease.Status{Got: h.grants[id]}
	h.send(wire.FromHost{Job: id, Report: &lease.Report{Seq: h.updates[id], Update: update, Status: status}})
}

// fakeStream is a client's stream.
type fakeStream struct {
	inbox[wire.ToClient]
	home.Greeting
	rig    *rig
	client *Client
}

func each(id wire.JobID) wire.Open {
	return wire.Open{ID: id, Spec: wire.Spec{Job: spec.Job{Mode: spec.Each}}}
}

func named(id wire.JobID) wire.Open {
	open := each(id)
	open.Name = &wire.Name{Name: string(id)}
	return open
}

// open connects a run of a researcher's program, and asks for a job. The stream may have been refused.
func (r *rig) open(researcher, run string, open wire.Open) *fakeStream {
	r.t.Helper()
	who := home.Client{ID: researcher, Researcher: researcher, Name: researcher, Run: run}
	s := &fakeStream{rig: r}
	s.client, _ = r.AddClient(who, home.HolderOf(who, ""), false)
	if err := s.client.AddGuest(wire.Guest{Platform: linux}); err != nil {
		r.t.Fatal(err)
	}
	request, refusal := home.Prepare(who, open, nil, r.mint.Next().Serial)
	if refusal != nil {
		r.t.Fatal(refusal)
	}
	s.Greeting = s.client.Open(request, s)
	if s.Job == nil {
		s.client.Leave()
	}
	r.Flush()
	return s
}

// start opens a job, and gives it all its roots.
func (r *rig) start(researcher string, open wire.Open, roots int) *fakeStream {
	r.t.Helper()
	s := r.open(researcher, "run", open)
	if s.Job == nil {
		r.t.Fatalf("the job was not opened: %v %s", s.Refusal, s.Wait)
	}
	s.feed(1, roots, true)
	return s
}

func (s *fakeStream) feed(seq uint64, roots int, isLast bool) {
	feed := &wire.Feed{Seq: seq, Last: isLast}
	for i := range roots {
		feed.Roots = append(feed.Roots, fmt.Append(nil, i))
	}
	s.rig.must(s.rig.FromClient(s.Job, s, wire.FromClient{Feed: feed}))
	s.rig.Flush()
}

func (s *fakeStream) hangUp() {
	s.rig.Detach(s.Job, s)
	s.client.Leave()
}

// results returns the outputs that have come since the last call, and the number of the last delivery among them.
func (s *fakeStream) results() (outputs string, last uint64) {
	for _, msg := range s.take() {
		if msg.Delivery != nil {
			outputs += string(msg.Delivery.Outputs)
			last = max(last, msg.Delivery.Seq)
		}
	}
	return outputs, last
}

// resuming is the Open with which a stream's client would come back, having had deliveries up to received.
func (s *fakeStream) resuming(received uint64) wire.Open {
	return wire.Open{ID: s.Opened.ID, Resume: true, Epoch: s.Opened.Epoch, Received: received}
}

func (s *fakeStream) refusedFor(reason string) bool {
	return s.Refusal != nil && s.Refusal.Reason == reason
}

// statusOf is the operator's view of a job, which is zero if there is none.
func (r *rig) statusOf(id wire.JobID) wire.JobStatus {
	for _, job := range r.Status("self", Viewer{IsOperator: true}).Jobs {
		if job.ID == string(id) {
			return job
		}
	}
	return wire.JobStatus{}
}
