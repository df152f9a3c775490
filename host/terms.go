package host

import (
	"cmp"
	"context"
	"math"
	"path/filepath"
	"reflect"
	"time"

	"golang.org/x/sys/cpu"

	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/schedule"
	"github.com/javelin/javelin/internal/slot/child"
	"github.com/javelin/javelin/internal/slot/sandbox"
	"github.com/javelin/javelin/internal/storage/chunk"
	"github.com/javelin/javelin/internal/storage/guestcache"
	"github.com/javelin/javelin/internal/storage/treecache"
	"github.com/javelin/javelin/internal/transport/link"
	"github.com/javelin/javelin/internal/transport/peer"
)

// Terms are what a volunteer lends, and to whom.
type Terms struct {
	Name   string
	Slots  int
	Runner sandbox.Runner
	// Memory is each slot's limit, in bytes. A job that needs more may have up to MaxMemory.
	Memory, MaxMemory int64
	// AllMemory, unless zero, bounds all slots together, frozen ones included.
	AllMemory int64
	// Freezes says that a leaf which loses its slot stays in memory, as far as there is room.
	Freezes bool
	// Speed, unless zero, is that of a core, in percent of a usual one.
	Speed int
	// Disk bounds the caches, in bytes.
	Disk int64
	// Share, unless zero, is each slot's percent of a core.
	Share int
	// Lowest gives slots the lowest priority.
	Lowest bool
	// Allow, unless empty, lists the only researchers to work for.
	Allow []string
	Route link.Route
	// Browser says that the slots are a browser's Web Workers.
	Browser  bool
	Commands Commands
	// Peers says whether the host links directly with others. With the zero value it doesn't.
	Peers peer.Terms
}

// Equal reports whether nothing differs.
func (t Terms) Equal(other Terms) bool { return reflect.DeepEqual(t, other) }

// Caches hold programs and data. Several hosts in one process can share them.
type Caches struct {
	guests *guestcache.Store
	data   *chunk.Store
}

// divideDisk gives programs a fifth of the disk, and data the rest.
func divideDisk(disk int64) (forGuests, forData int64) {
	const leastForGuests = 96 << 20 // one wasm guest, compiled
	forGuests = max(disk/5, leastForGuests)
	return forGuests, max(disk-forGuests, 0)
}

// OpenCaches opens those in dir, which together take so many bytes at most.
func OpenCaches(dir string, disk int64) (*Caches, error) {
	forGuests, forData := divideDisk(disk)
	guests, err := guestcache.Open(filepath.Join(dir, "host-guests"), forGuests)
	if err != nil {
		return nil, err
	}
	data, err := chunk.Open(filepath.Join(dir, "host-data"), forData)
	if err != nil {
		return nil, err
	}
	return &Caches{guests: guests, data: data}, nil
}

// Adjust changes the terms. A running leaf goes on if they still allow its job, at the new share and priority.
// Only one goroutine may call it.
func (h *Host) Adjust(ctx context.Context, wish Terms) error {
	ready, err := h.prepare(ctx, wish)
	if err != nil {
		return err
	}
	isDone := h.adoptUploadAlone(ready.terms)
	if isDone {
		return nil
	}
	if h.config.Caches == nil && wish.Disk != h.config.Disk {
		h.resizeCaches(wish.Disk)
	}
	for _, control := range h.adopt(ready) {
		control.SetShare(wish.Share)
		if hold, _ := control.Hold(); wish.Lowest && !hold.Lowest {
			control.Lower()
		}
	}
	return nil
}

// adoptUploadAlone takes on terms that differ only in the cap on uploads, and reports whether these do.
// The broker needn't hear of that, and a new link to it would cost the host's ranks their work.
func (h *Host) adoptUploadAlone(terms Terms) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	capped := h.config.Terms
	capped.Peers.Upload = terms.Peers.Upload
	if h.uplink == nil || h.config.Peers.Upload == terms.Peers.Upload || !capped.Equal(terms) {
		return false
	}
	h.config.Peers.Upload = terms.Peers.Upload
	h.peers.SetUpload(terms.Peers.Upload)
	return true
}

func (h *Host) resizeCaches(disk int64) {
	forGuests, forData := divideDisk(disk)
	h.guests.SetCapacity(forGuests)
	h.data.SetCapacity(forData)
	if h.trees != nil {
		h.trees.Refit()
	}
}

// prepared is terms as the host can meet them, and what it needs for that.
type prepared struct {
	terms               Terms
	caches              *Caches
	trees               *treecache.Cache
	whyNoNativeCommands string
}

// prepare does all of a change of terms that is slow or can fail: it chooses the runner, and opens the caches.
func (h *Host) prepare(ctx context.Context, wish Terms) (*prepared, error) {
	runner, whyWasm, err := sandbox.Choose(ctx, wish.Runner)
	if err != nil {
		return nil, err
	}
	if whyWasm != "" {
		h.config.Log.Warn("using the slower wasm runner, because the native one can't confine guests here", "cause", whyWasm)
	}
	p := &prepared{terms: wish, caches: h.config.Caches}
	if h.guests != nil {
		p.caches = &Caches{guests: h.guests, data: h.data.Store}
	}
	p.terms.Runner = runner
	p.terms.MaxMemory = max(wish.Memory, wish.MaxMemory)
	if p.caches == nil {
		p.caches, err = OpenCaches(h.config.Dir, wish.Disk)
		if err != nil {
			return nil, err
		}
	}
	return p, h.prepareCommands(ctx, p)
}

// adopt returns the controls of the slots that started under the old terms.
func (h *Host) adopt(p *prepared) (earlier []*child.Control) {
	terms := p.terms
	mostSlots, _ := sandbox.SlotsThatFit(math.MaxInt32)
	var forCommands int64
	if p.trees != nil {
		forCommands = p.trees.Capacity()
	}
	h.update(func(now time.Duration) {
		h.config.Terms = terms
		h.trees = cmp.Or(p.trees, h.trees)
		h.whyNoNativeCommands = p.whyNoNativeCommands
		h.lastSigned = nil
		if h.config.Names == nil {
			h.names.SetRoute(terms.Route)
		}
		h.interrupt()
		h.measureAllCPU()
		for _, process := range h.slots {
			earlier = append(earlier, process.control)
		}
		h.scheduler.SetTerms(now, schedule.Terms{
			Label:     h.label(),
			Class:     h.class(),
			Browser:   terms.Browser,
			Threads:   terms.Runner == sandbox.Native && !terms.Browser,
			Slots:     terms.Slots,
			Memory:    terms.Memory,
			MaxMemory: terms.MaxMemory,
			AllMemory: terms.AllMemory,
			MostSlots: mostSlots,
			Freezes:   terms.Freezes,
			Speed:     terms.guestSpeed(),
			Share:     terms.Share,
			Allow:     terms.Allow,
			Commands:  terms.Commands.features(),
			Disk:      forCommands,
		})
	})
	return earlier
}

// guestSpeed is that of a core as a guest gets it. WebAssembly is taken to reach two fifths of native code's.
func (t Terms) guestSpeed() int {
	speed := cmp.Or(t.Speed, 100)
	if t.Runner == sandbox.Wasm {
		return max(speed*2/5, 1)
	}
	return speed
}

func (h *Host) label() string { return wire.Label(h.config.Name, h.names.Member.Peer) }

// class adds to the platform what else makes hosts compute different bits: Go's
// math package uses fused multiply-add on amd64 only where the processor has it.
func (h *Host) class() wire.Class {
	if h.Platform() == "linux/amd64" && cpu.X86.HasAVX && cpu.X86.HasFMA {
		return "linux/amd64 fma"
	}
	return wire.Class(h.Platform())
}
