package tab

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"

	"github.com/javelin/javelin/bns"
	"github.com/javelin/javelin/host"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/plain"
	"github.com/javelin/javelin/internal/slot/sandbox"
	"github.com/javelin/javelin/internal/ui/metrics"
)

const (
	maxSlots = 128
	// leastMemory is the smallest slot that a page may lend.
	leastMemory = 256 << 20
)

var errGone = errors.New("the page is gone")

// visit is one page's connection.
type visit struct {
	server *Server
	conn   *websocket.Conn
	ctx    context.Context
	end    context.CancelFunc
	unread atomic.Int64 // the bytes that wait in all the slots
	// starting counts the slots whose guests have yet to make a call.
	starting atomic.Int32
	// launched wakes sendStatuses, so that a page knows of a job before its program comes.
	launched chan struct{}

	// These hold the latest that listen has heard, until it is taken.
	wishes   chan wish
	receipts chan receipt

	sending   sync.Mutex // guards programs, nextPlace and offers
	programs  [places]placedProgram
	nextPlace int
	offers    uint32

	mu     sync.Mutex
	slots  map[uint32]*slot
	serial uint32
}

func (s *Server) newVisit(ctx context.Context, conn *websocket.Conn) *visit {
	v := &visit{
		server:   s,
		conn:     conn,
		launched: make(chan struct{}, 1),
		wishes:   make(chan wish, 1),
		receipts: make(chan receipt, 1),
		slots:    map[uint32]*slot{},
	}
	v.ctx, v.end = context.WithCancel(ctx)
	return v
}

func (v *visit) write(kind websocket.MessageType, data []byte) {
	if err := v.conn.Write(v.ctx, kind, data); err != nil {
		v.end()
	}
}

func (v *visit) tell(msg toPage) {
	text, _ := json.Marshal(msg) // plain structs
	v.write(websocket.MessageText, text)
}

// send writes binary data in parts, so that a large message doesn't hold up the heartbeat.
func (v *visit) send(kind byte, number uint32, data []byte) {
	for part := range slices.Chunk(data, partToPage) {
		if v.ctx.Err() == nil {
			head := binary.BigEndian.AppendUint32([]byte{kind}, number)
			v.write(websocket.MessageBinary, append(head, part...))
		}
	}
}

// read returns the next text message, and hands binary ones to their slots.
func (v *visit) read(heard func()) (msg fromPage, err error) {
	for {
		kind, data, err := v.conn.Read(v.ctx)
		heard()
		if err != nil {
			return msg, err
		}
		if kind == websocket.MessageText {
			err = json.Unmarshal(data, &msg)
			return msg, err
		}
		if len(data) < headSize {
			return msg, errors.New("a message is too short")
		}
		if s := v.slot(binary.BigEndian.Uint32(data[1:])); s != nil {
			s.take(data[0], data[headSize:])
		}
	}
}

func (v *visit) slot(id uint32) *slot {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.slots[id]
}

// listen passes on what the page says, until the page is gone or silent.
func (v *visit) listen() {
	defer v.end()
	silence := time.AfterFunc(v.server.Timeout, v.end)
	defer silence.Stop()
	for {
		msg, err := v.read(func() { silence.Reset(v.server.Timeout) })
		if err != nil {
			return
		}
		if s := v.slot(msg.Exited); s != nil {
			s.end(exit{msg})
		}
		if msg.Wish != nil {
			replace(v.wishes, *msg.Wish)
		}
		if msg.Receipt != nil {
			replace(v.receipts, *msg.Receipt)
		}
	}
}

// replace puts a value in a channel of one, in place of any that hasn't been taken. The caller is its only sender.
func replace[T any](latest chan T, value T) {
	select {
	case <-latest:
	default:
	}
	latest <- value
}

func hostName(given string) string { return cmp.Or(plain.Line(given, 64), "browser") }

// terms brings a wish within the limits.
func (w wish) terms(name string) host.Terms {
	return host.Terms{
		Name:    hostName(name),
		Slots:   min(max(w.Slots, 1), maxSlots),
		Memory:  min(max(w.Memory, leastMemory), limit.SlotMemory),
		Runner:  sandbox.Wasm,
		Browser: true,
	}
}

// lend runs the page's host as the page wishes, until the visit ends.
func (v *visit) lend(name string, wanted wish, names *bns.Client) {
	h, err := host.New(v.ctx, host.Config{
		Terms:   wanted.terms(name),
		Names:   names,
		Caches:  v.server.caches,
		Start:   v.start,
		Log:     slog.New(slog.DiscardHandler),
		Metrics: metrics.New(),
	})
	if err != nil {
		v.tell(toPage{Refusal: host.ExplainToVisitor(err)})
		return
	}
	var workers sync.WaitGroup
	defer workers.Wait()
	defer v.end()
	paused := make(chan struct{}, 1)
	workers.Go(v.listen)
	workers.Go(func() { v.sendStatuses(h, paused) })
	for v.ctx.Err() == nil {
		if wanted.Slots <= 0 {
			replace(paused, struct{}{})
		}
		wanted, err = v.runUntilWish(h, name, wanted)
		if err != nil {
			v.tell(toPage{Refusal: host.ExplainToVisitor(err)})
			return
		}
	}
}

// runUntilWish lends what is wanted, which may be nothing, until the page has another wish, which it returns.
func (v *visit) runUntilWish(h *host.Host, name string, wanted wish) (next wish, err error) {
	ctx, stop := context.WithCancel(v.ctx)
	defer stop()
	var ended chan error
	if wanted.Slots > 0 {
		if err := h.Adjust(ctx, wanted.terms(name)); err != nil {
			return next, err
		}
		ended = make(chan error)
		go func() { ended <- h.Run(ctx) }()
	}
	select {
	case err := <-ended:
		return next, err
	case next = <-v.wishes:
	case <-v.ctx.Done():
		h.Drain() // so that it starts no slot in place of those that are lost
		v.mu.Lock()
		for _, s := range v.slots {
			s.end(errGone)
		}
		v.mu.Unlock()
	}
	stop()
	if ended != nil {
		err = <-ended
	}
	return next, err
}
