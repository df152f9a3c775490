package host

import (
	"context"
	"path/filepath"
	"reflect"
	"time"

	"golang.org/x/sys/cpu"

	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/schedule"
	"github.com/javelin/javelin/internal/slot/sandbox"
	"github.com/javelin/javelin/internal/storage/chunk"
	"github.com/javelin/javelin/internal/storage/guestcache"
	"github.com/javelin/javelin/internal/storage/treecache"
	"github.com/javelin/javelin/internal/transport/link"
)

// Terms are what a volunteer lends, and to whom.
type Terms struct {
	Name   string
	Slots  int
	Runner sandbox.Runner
	// Memory is each slot's limit, in bytes. A job that needs more may have up to MaxMemory.
	Memory, MaxMemory int64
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
}

// Equal reports whether nothing differs.
func (t Terms) Equal(other Terms) bool { return reflect.DeepEqual(t, other) }

// Caches hold programs and data. Several hosts in one process can share them.
type Caches struct {
	guests *guestcache.Store
	data   *chunk.Store
}

// OpenCaches gives programs a fifth of the disk, and data the rest.
func OpenCaches(dir string, disk int64) (*Caches, error) {
	const leastForGuests = 96 << 20 // one wasm guest, compiled
	forGuests := max(disk/5, leastForGuests)
	guests, err := guestcache.Open(filepath.Join(dir, "host-guests"), forGuests)
	if err != nil {
		return nil, err
	}
	data, err := chunk.Open(filepath.Join(dir, "host-data"), max(disk-forGuests, 0))
	if err != nil {
		return nil, err
	}
	return &Caches{guests: guests, data: data}, nil
}

// Adjust changes the terms of a host that isn't running.
func (h *Host) Adjust(ctx context.Context, wish Terms) error {
	ready, err := h.prepare(ctx, wish)
	if err != nil {
		return err
	}
	h.adopt(ready)
	return nil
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

func (h *Host) adopt(p *prepared) {
	terms, caches := p.terms, p.caches
	var forCommands int64
	if p.trees != nil {
		forCommands = p.trees.Capacity()
	}
	h.update(func(now time.Duration) {
		h.config.Terms = terms
		h.guests = caches.guests
		h.data.Store = caches.data
		h.trees = p.trees
		h.whyNoNativeCommands = p.whyNoNativeCommands
		h.lastSigned = nil
		if h.config.Names == nil {
			h.names.SetRoute(terms.Route)
		}
		h.scheduler.SetTerms(now, schedule.Terms{
			Label:     h.label(),
			Class:     h.class(),
			Browser:   terms.Browser,
			Threads:   terms.Runner == sandbox.Native && !terms.Browser,
			Slots:     terms.Slots,
			Memory:    terms.Memory,
			MaxMemory: terms.MaxMemory,
			Share:     terms.Share,
			Allow:     terms.Allow,
			Commands:  terms.Commands.features(),
			Disk:      forCommands,
		})
	})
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
