package tab

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync"

	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/plain"
	"github.com/javelin/javelin/internal/slot/guest"
	"github.com/javelin/javelin/internal/slot/sandbox"
)

// maxUnread bounds what all of a page's guests have sent ahead of their host.
const maxUnread = limit.Frame

// slot is a Web Worker. It is a sandbox.Slot.
type slot struct {
	visit  *visit
	id     uint32
	memory int64
	ctx    context.Context // ends with the worker
	end    context.CancelCauseFunc
	output *sandbox.Output
	pieces uint64 // counts those that the guest has been sent
	// started takes the slot out of its visit's count of those that are starting. Further calls do nothing.
	started func()

	mu      sync.Mutex
	unread  bytes.Buffer  // frames from the guest that its host has yet to read
	arrived chan struct{} // wakes Read
}

// exit is the page's word that a worker has ended.
type exit struct{ fromPage }

func (e exit) Error() string { return plain.Line(e.Cause, 300) }

// start has the page start a worker. It serves as host.Config.Start.
func (v *visit) start(ctx context.Context, spec sandbox.Spec, show func([]byte)) (sandbox.Slot, error) {
	s := &slot{visit: v, memory: spec.Memory, output: sandbox.NewOutput(show), arrived: make(chan struct{}, 1)}
	s.ctx, s.end = context.WithCancelCause(ctx)
	v.starting.Add(1)
	s.started = sync.OnceFunc(func() { v.starting.Add(-1) })
	select {
	case v.launched <- struct{}{}:
	default:
	}
	downloading, stopTimer := context.WithTimeoutCause(ctx, downloadWithin, errSlowLink)
	defer stopTimer()
	// Programs arrive in order, and so each is still in its place when its slot starts.
	v.sending.Lock()
	defer v.sending.Unlock()
	place, err := v.placeProgram(downloading, spec)
	// A page that leaves loses its slot below. A failed start would count against its host.
	if err != nil && !errors.Is(err, errGone) {
		s.started()
		s.end(err)
		return nil, err
	}
	v.mu.Lock()
	v.serial++
	s.id = v.serial
	v.slots[v.serial] = s
	if v.ctx.Err() != nil {
		s.end(errGone)
	}
	v.mu.Unlock()
	v.tell(toPage{Start: s.id, Program: place})
	return s, nil
}

// take queues a message from the guest. The socket's reader calls it, and must never wait for one slot. What a
// guest prints goes between its calls, as the wasm runner has it.
func (s *slot) take(kind byte, data []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	before := s.unread.Len()
	switch {
	case s.ctx.Err() != nil:
		return
	case kind == kindTalk:
		s.unread.Write(data)
	case len(data) > 0:
		_ = frame.Append(&s.unread, &guest.Call{Printed: data}) // a plain struct
	}
	total := s.visit.unread.Add(int64(s.unread.Len() - before))
	if total > maxUnread {
		s.end(errors.New("it sent more than its host could take"))
	}
	select {
	case s.arrived <- struct{}{}:
	default:
	}
}

func (s *slot) Read(p []byte) (int, error) {
	for {
		s.mu.Lock()
		n, _ := s.unread.Read(p) // it fails only if there is nothing
		ended := s.ctx.Err() != nil
		s.mu.Unlock()
		s.visit.unread.Add(int64(-n))
		if n > 0 || len(p) == 0 {
			return n, nil
		} else if ended {
			return 0, io.EOF
		}
		select {
		case <-s.arrived:
		case <-s.ctx.Done():
		}
	}
}

func (s *slot) Receive() (guest.Call, string, error) {
	for {
		call, err := frame.Read[guest.Call](s, limit.Frame)
		switch {
		case err != nil:
			return call, "", err
		case len(call.Printed) > 0:
			s.output.Add(call.Printed)
		case call.Pieces == s.pieces: // or else it crossed the latest piece; see guest.Far
			s.started()
			return call, s.output.Settle(), nil
		}
	}
}

func (s *slot) Send(reply *guest.Reply) error {
	if reply.Piece != nil {
		s.pieces++
	}
	buf := frame.Borrow()
	defer frame.Return(buf)
	err := frame.Append(buf, reply)
	s.visit.send(kindTalk, s.id, buf.Bytes())
	return err
}

func (s *slot) Exited() <-chan struct{} { return s.ctx.Done() }

func (s *slot) Close(talkErr error) sandbox.Ending {
	v := s.visit
	s.end(talkErr)
	s.started()
	v.mu.Lock()
	delete(v.slots, s.id)
	v.mu.Unlock()
	s.mu.Lock()
	v.unread.Add(int64(-s.unread.Len()))
	s.unread.Reset()
	s.mu.Unlock()
	v.tell(toPage{Stop: s.id})

	cause := context.Cause(s.ctx)
	ending := s.output.Ending(cause, s.memory)
	exited, _ := errors.AsType[exit](cause)
	ending.HostsFault = exited.Unfit
	ending.Lost = errors.Is(cause, errGone)
	if exited.TooDeep {
		ending.Unsuited = true
		ending.Cause = "the program recurses deeper than a browser allows, about 10,000 calls; it needs a host that runs `javelin host`"
	}
	return ending
}
