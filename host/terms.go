package host

import (
	"context"
	"path/filepath"

	"github.com/javelin/javelin/internal/slot/sandbox"
	"github.com/javelin/javelin/internal/storage/chunk"
	"github.com/javelin/javelin/internal/storage/guestcache"
	"github.com/javelin/javelin/internal/volunteer/pledge"
)

// Caches hold programs and data. Several hosts in one process can share them.
type Caches struct {
	guests *guestcache.Store
	data   *chunk.Store
}

// OpenCaches gives programs a fifth of the disk, and data the rest.
func OpenCaches(dir string, disk int64) (c *Caches, err error) {
	const leastForGuests = 96 << 20 // one wasm guest, compiled
	guests := max(disk/5, leastForGuests)
	c = &Caches{}
	if c.guests, err = guestcache.Open(filepath.Join(dir, "host-guests"), guests); err == nil {
		c.data, err = chunk.Open(filepath.Join(dir, "host-data"), max(disk-guests, 0))
	}
	return c, err
}

// Adjust changes the terms of a host that isn't running.
func (h *Host) Adjust(ctx context.Context, t pledge.Terms) (err error) {
	var reason string
	if t.Runner, reason, err = sandbox.Choose(ctx, t.Runner); err != nil {
		return err
	}
	if reason != "" {
		h.config.Log.Warn("using the slower wasm runner, because the native one can't confine guests here", "cause", reason)
	}
	caches := h.config.Caches
	if caches == nil {
		if caches, err = OpenCaches(h.config.Dir, t.Disk); err != nil {
			return err
		}
	}
	t.MaxMemory = max(t.Memory, t.MaxMemory)
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.config.Terms, h.guests, h.data.Store, h.vetted = t, caches.guests, caches.data, nil; h.names != nil && h.config.Names == nil {
		h.names.SetRoute(t.Route)
	}
	return nil
}
