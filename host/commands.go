package host

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/schedule"
	"github.com/javelin/javelin/internal/slot/child"
	"github.com/javelin/javelin/internal/slot/command"
	"github.com/javelin/javelin/internal/slot/sandbox"
	"github.com/javelin/javelin/internal/slot/supervisor"
	"github.com/javelin/javelin/internal/storage/treecache"
	"github.com/javelin/javelin/internal/transport/backoff"
	"github.com/javelin/javelin/internal/transport/fetch"
)

// Commands says which existing programs a host runs. With the zero value it runs none.
type Commands string

// The volunteer's choices.
const (
	CommandsOn   Commands = "on"
	CommandsWasm Commands = "wasm"
	CommandsOff  Commands = "off"
)

// Check refuses a word that is none of those.
func (c Commands) Check() error {
	if c != CommandsOn && c != CommandsWasm && c != CommandsOff {
		return fmt.Errorf("give on, wasm for WASI modules alone, or off, and not %q", string(c))
	}
	return nil
}

func (c Commands) features() wire.Features {
	return map[Commands]wire.Features{CommandsOn: wire.Commands | wire.NativeCommands, CommandsWasm: wire.Commands}[c]
}

// ProbeCommands returns why a host with this runner and folder couldn't confine native commands, and how to mend that.
func ProbeCommands(ctx context.Context, runner sandbox.Runner, dir string) error {
	if err := supervisor.Probe(ctx, dir); err != nil {
		return err
	}
	if runner != sandbox.Native {
		return errors.New("the host has the wasm runner, under which it runs no native code; `javelin host set --runner native` changes that, or says why not")
	}
	return nil
}

// prepareCommands settles which commands the host runs, and opens their cache. It runs none unconfined.
func (h *Host) prepareCommands(ctx context.Context, p *prepared) (err error) {
	p.terms.Commands = cmp.Or(p.terms.Commands, CommandsOff)
	if p.terms.Commands == CommandsOff {
		return nil
	}
	dir := h.treesDir()
	p.trees = h.trees
	if p.trees == nil {
		p.trees, err = treecache.Open(dir, p.caches.data, supervisor.Owner())
	}
	if err != nil || p.terms.Commands != CommandsOn || h.config.TrustsSandbox && p.terms.Runner == sandbox.Native {
		return err
	}
	if obstacle := ProbeCommands(ctx, p.terms.Runner, dir); obstacle != nil {
		p.terms.Commands = CommandsWasm
		p.whyNoNativeCommands = obstacle.Error()
		h.config.Log.Warn("running only commands that are WASI modules, because native ones can't be confined here", "cause", obstacle)
	}
	return nil
}

func (h *Host) treesDir() string {
	return cmp.Or(h.config.Trees, filepath.Join(h.config.Dir, "host-trees"))
}

// CheckNativeCommands returns why a host that allows them can't run them.
func (h *Host) CheckNativeCommands(ctx context.Context) error {
	switch {
	case h.whyNoNativeCommands != "":
		return errors.New(h.whyNoNativeCommands)
	case h.config.TrustsSandbox:
		return ProbeCommands(ctx, h.config.Runner, h.treesDir())
	}
	return nil
}

// TrimTrees evicts them down to so many bytes.
func (h *Host) TrimTrees(most int64) {
	if h.trees != nil {
		h.trees.Trim(most)
	}
}

// HasTree reports whether the host has unpacked a tree.
func (h *Host) HasTree(id treecache.ID) bool { return h.trees != nil && h.trees.Has(id) }

// commandsOf describes a slot that may run commands. The caller holds the lock.
func (h *Host) commandsOf(launch schedule.Launch, control *child.Control) command.Config {
	slot := launch.Slot
	config := command.Config{
		Cache:     h.trees,
		Data:      slotData{h, slot},
		Signer:    h.signerOf(launch.Job.Guest),
		Host:      h.label(),
		HostSlots: h.config.Slots,
		Memory:    slot.CommandMemory,

		Cores:   slot.Cores,
		Control: control,
		Cramped: func() { h.update(func(now time.Duration) { h.scheduler.LacksDisk(now, slot) }) },
		Print:   func(printed wire.Printed) { h.passOn(slot, printed) },
	}
	if h.config.Commands == CommandsOn {
		config.Platform = h.Platform()
	}
	return config
}

// signerOf returns no key for a guest that fails its check, and so has no slot.
func (h *Host) signerOf(guest wire.Guest) ed25519.PublicKey {
	if _, err := h.checkSignature(guest); err != nil {
		return nil
	}
	return h.lastSigned.signer.Key
}

// slotData is the chunks of whichever job a slot is in.
type slotData struct {
	host *Host
	slot *schedule.Slot
}

func (d slotData) Get(ctx context.Context, request wire.Chunk) (data []byte, err error) {
	if data := d.host.data.Local(request.Hash); data != nil {
		return data, nil
	}
	err = d.persist(ctx, request, func(broker *fetch.Chunks, request wire.Chunk) (err error) {
		if d.host.config.KeepsNoChunks {
			data, err = broker.Get(ctx, request)
		} else {
			data, err = d.host.data.Fetch(broker, request)
		}
		return err
	})
	return data, err
}

func (d slotData) Put(ctx context.Context, offer wire.Chunk, data []byte) error {
	return d.persist(ctx, offer, func(broker *fetch.Chunks, offer wire.Chunk) error {
		return broker.Put(ctx, offer, func() ([]byte, error) { return data, nil })
	})
}

// persist tries for as long as the slot lasts, since a lost link or a full disk is no fault of its task.
func (d slotData) persist(ctx context.Context, request wire.Chunk, try func(*fetch.Chunks, wire.Chunk) error) error {
	var retry backoff.Backoff
	for {
		err := errOffline
		if broker := d.route(&request); broker != nil {
			err = try(broker, request)
		}
		isGone := request.Spare && wire.RefusedFor(err, wire.ReasonMissing)
		if err == nil || isPermanent(err) || isGone {
			return err
		}
		if !retry.Wait(ctx) {
			return context.Cause(ctx)
		}
	}
}

// route fills in a request's job, and returns the way to its broker, or nil.
func (d slotData) route(request *wire.Chunk) *fetch.Chunks {
	d.host.mu.Lock()
	defer d.host.mu.Unlock()
	job := d.slot.Job()
	if job == nil || !job.Linked() {
		return nil
	}
	if request.Put != 0 && !request.Spare {
		job.TieToHome()
	}
	request.Job = job.ID
	return d.host.uplink.chunks
}
