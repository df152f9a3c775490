package tab

import (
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
	// statusEvery is also the heartbeat: the page answers each status, which a frozen one can't.
	statusEvery = time.Second
	maxSlots    = 128
)

var errGone = errors.New("the page is gone")

// visit is one page's connection.
type visit struct {
	server *Server
	conn   *websocket.Conn
	ctx    context.Context
	end    context.CancelFunc
	unread atomic.Int64 // the bytes that wait in all the slots

	sending   sync.Mutex // guards programs and nextPlace
	programs  [places]programName
	nextPlace int

	mu     sync.Mutex
	slots  map[uint32]*slot
	serial uint32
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
	for part := range slices.Chunk(data, partSize) {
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

// listen passes on the number of slots that the page wishes to lend, until the page is gone or silent.
// A new wish replaces one that hasn't been taken.
func (v *visit) listen(wishes chan int) {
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
		if msg.Slots != nil {
			select {
			case <-wishes:
			default:
			}
			wishes <- *msg.Slots
		}
	}
}

// terms gives the slots half of the device's memory. Browsers that don't tell it count as having 4 GiB.
func terms(hello fromPage, slots int) host.Terms {
	const least = 256 << 20
	device := int64(4 << 30)
	if hello.Memory > 0 {
		device = int64(min(hello.Memory, 1024) * (1 << 30))
	}
	t := host.Terms{Name: plain.Line(hello.Name, 64), Slots: min(max(slots, 1), maxSlots), Runner: sandbox.Wasm, Browser: true}
	if t.Name == "" {
		t.Name = "browser"
	}
	// In few sizes, since each makes a program of its own.
	most := min(device/2/int64(t.Slots), limit.SlotMemory)
	t.Memory = least
	for 2*t.Memory <= most {
		t.Memory *= 2
	}
	return t
}

// lend runs the page's host with as many slots as it wishes, until the visit ends.
func (v *visit) lend(hello fromPage, names *bns.Client) {
	h, err := host.New(v.ctx, host.Config{
		Terms:   terms(hello, 1),
		Names:   names,
		Caches:  v.server.caches,
		Start:   v.start,
		Log:     slog.New(slog.DiscardHandler),
		Metrics: metrics.New(),
	})
	if err != nil {
		v.tell(toPage{Refusal: err.Error()})
		return
	}
	var workers sync.WaitGroup
	defer workers.Wait()
	defer v.end()
	wishes := make(chan int, 1)
	workers.Go(func() { v.listen(wishes) })
	workers.Go(func() { v.sendStatuses(h) })
	for slots := *hello.Slots; v.ctx.Err() == nil; {
		slots, err = v.runUntilWish(h, hello, slots, wishes)
		if err != nil {
			v.tell(toPage{Refusal: err.Error()})
			return
		}
	}
}

// sendStatuses keeps the page up to date until the visit ends.
func (v *visit) sendStatuses(h *host.Host) {
	tick := time.Tick(min(statusEvery, v.server.Timeout/3))
	for v.ctx.Err() == nil {
		s := h.Status()
		v.tell(toPage{Status: &status{Status: s, Trouble: s.Trouble}})
		select {
		case <-tick:
		case <-v.ctx.Done():
		}
	}
}

// runUntilWish lends so many slots, or none, until the page wishes for another number, which it returns.
func (v *visit) runUntilWish(h *host.Host, hello fromPage, slots int, wishes <-chan int) (next int, err error) {
	ctx, stop := context.WithCancel(v.ctx)
	defer stop()
	var ended chan error
	if slots > 0 {
		if err := h.Adjust(ctx, terms(hello, slots)); err != nil {
			return 0, err
		}
		ended = make(chan error)
		go func() { ended <- h.Run(ctx) }()
	}
	select {
	case err := <-ended:
		return 0, err
	case next = <-wishes:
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
