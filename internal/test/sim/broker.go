package sim

import (
	"fmt"
	"log/slog"
	"math"
	"time"

	"github.com/javelin/javelin/internal/dispatch"
	"github.com/javelin/javelin/internal/home"
	"github.com/javelin/javelin/internal/jobkind"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/test/memdisk"
)

const diskDelay = 5 * time.Millisecond

// site is a broker's machine, which outlasts its restarts.
type site struct {
	*world
	address   string
	secondary bool
	disk      *memdisk.Disk
	backup    *memdisk.Disk
	broker    *broker
	// cancelled are the jobs that the broker has promised no restart will bring back.
	cancelled []wire.JobID
}

func (w *world) newSite(i int) *site {
	return &site{
		world:     w,
		address:   fmt.Sprint("broker", i),
		secondary: i > w.Spares,
		disk:      &memdisk.Disk{Capacity: w.DiskSize},
		backup:    &memdisk.Disk{},
	}
}

// broker is one life of a site's broker. It does for the dispatcher what package broker does.
type broker struct {
	process
	site *site
	core *dispatch.Dispatcher
	// saving says that a batch is under way, and uncommitted is that batch until it has met the disk.
	saving, saveWanted bool
	uncommitted        *home.Batch
}

func (s *site) start() {
	b := &broker{process: process{world: s.world, name: s.address, offset: -s.now, cost: s.MessageCost}, site: s}
	b.flush = b.carryOut
	b.core = dispatch.New(dispatch.Config{
		ID:        s.address,
		Secondary: s.secondary,
		MaxHosts:  math.MaxInt,
		Grace:     10*time.Minute + 100*s.FaultEvery,
		Keep:      7 * 24 * time.Hour,
		Quota:     home.Quota{Kept: s.KeptJobs},
		// Some brokers cache no values, so that they read them from the disk.
		ResourceMemory: int64(s.rand.IntN(2)) << 20,
		SpotHold:       max(s.Verify.Hold, 1),
		Clock:          b,
		Seed:           s.rand.Uint64(),
		Credit:         &s.records,
		Log:            slog.New(slog.DiscardHandler),
	})
	s.broker = b
	s.fail(b.core.Recover(s.disk, func(wire.Hash) bool { return true }))
	for _, id := range s.cancelled {
		if b.core.Home().Job(id) != nil {
			s.fail(fmt.Errorf("a restart brought the cancelled job %s back", id))
		}
	}
	b.core.Enforce(s.verdicts)
	b.flush()

	tick := b.core.Tick
	s.every(s.Tick, func() bool {
		if !b.isFrozen() {
			b.handle(tick)
		}
		return !b.dead
	})
	s.in(0, func() { b.handle(b.lend) }) // by then every site has a broker
}

func (b *broker) carryOut() {
	effects := b.core.Flush()
	b.setAlarm(effects.Wake, b.ring)
	b.saveWanted = b.saveWanted || effects.Save
	if b.saveWanted && !b.saving {
		b.save()
	}
	for _, read := range effects.Reads {
		b.read(read)
	}
	for _, fetch := range effects.Fetches {
		b.after(b.about(2*b.Delay), func() { b.core.Fetched(fetch, nil) })
	}
	b.count(&effects.Counts)
	b.programs[0].observe(b)
	for _, ban := range effects.Bans {
		b.ban(ban)
	}
}

func (b *broker) ring() { b.core.Alarm() }

// save leaves a moment on each side of the commit, in which the broker may die.
func (b *broker) save() {
	b.saveWanted = false
	batch := b.core.Home().Cut()
	if batch == nil {
		return
	}
	b.saving = true
	b.uncommitted = batch
	b.after(b.about(diskDelay/2), func() {
		b.uncommitted = nil
		batch.Commit(b.site.disk)
		b.after(b.about(diskDelay/2), func() {
			b.saving = false
			b.core.Home().Saved(batch)
			if b.core.Home().DiskFails() {
				b.outcome.FailedCommits++
			}
		})
	})
}

func (b *broker) read(read jobkind.Read) {
	b.after(b.about(diskDelay/10), func() {
		stored, err := b.site.disk.Get(string(read.Job), read.Key)
		b.after(b.about(diskDelay/10), func() { b.core.Loaded(read, stored, err) })
	})
}

func (b *broker) count(counts *dispatch.Counts) {
	o := &b.outcome
	o.Requeued += counts.Requeued
	o.Backups += counts.Backups
	o.Reruns += counts.Reruns
	o.Stalls += counts.Stalls
	for _, steals := range counts.Steals {
		o.Steals += steals.Taken
		o.Missed += steals.Missed
	}
}

// lend links a primary to each other primary, and a secondary to any one.
func (b *broker) lend() {
	if b.site.secondary {
		b.lendTo(func() *site { return b.primaries()[b.rand.IntN(len(b.primaries()))] })
		return
	}
	for _, other := range b.primaries() {
		if other != b.site {
			b.lendTo(func() *site { return other })
		}
	}
}

// lendTo keeps a link to whichever primary choose returns.
func (b *broker) lendTo(choose func() *site) {
	primary := choose().broker
	var parent *dispatch.Parent
	link := b.dialAsChild(primary, func() {
		if parent != nil {
			parent.Leave()
		}
		b.lendTo(choose)
	})
	link.obey = func(msg wire.ToHost) { parent.Hear(msg) }
	hello := b.core.LenderHello(primary.name)
	link.greet(
		func() (dispatch.Child, *wire.Refusal) { return primary.core.AddLender(b.name, b.name, hello, link) },
		func() { parent = b.core.AddParent(primary.name, uplink{link}) })
}
