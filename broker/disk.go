package broker

import (
	"context"
	"time"

	"github.com/javelin/javelin/internal/dispatch"
	"github.com/javelin/javelin/internal/home"
	"github.com/javelin/javelin/internal/jobkind"
	"github.com/javelin/javelin/internal/storage/journal"
)

// keepSaving is the journal's one writer. Whatever happens during a commit makes the next one's batch.
func (b *Broker) keepSaving(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			b.save()
			return
		case <-b.saveWanted:
			b.save()
		}
	}
}

func (b *Broker) save() {
	batch := ask(b, func(core *dispatch.Dispatcher) *home.Batch { return core.Home().Cut() })
	if batch == nil {
		return
	}
	batch.Commit(watchedJournal{b.journal, b})
	b.decide(func(core *dispatch.Dispatcher) { core.Home().Saved(batch) })
}

// watchedJournal times the journal's commits, and gives up the cache of data when the disk is full.
type watchedJournal struct {
	*journal.Journal
	broker *Broker
}

func (w watchedJournal) Commit(edits []journal.Edit) error {
	began := time.Now()
	err := w.Journal.Commit(edits)
	w.broker.counts.commits.Observe(time.Since(began).Seconds())
	if journal.IsFull(err) {
		w.broker.data.Shed()
	}
	return err
}

// keepReading fetches the values of named resources that aren't in memory.
func (b *Broker) keepReading(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-b.readsWanted:
		}
		for _, read := range b.takeReads() {
			stored, err := b.journal.Get(string(read.Job), read.Key)
			b.decide(func(core *dispatch.Dispatcher) { core.Loaded(read, stored, err) })
		}
	}
}

func (b *Broker) takeReads() []jobkind.Read {
	b.mu.Lock()
	defer b.mu.Unlock()
	reads := b.reads
	b.reads = nil
	return reads
}

// keepStores lets go of the programs and the data that nobody needs, and holds researchers to their quotas.
// It has a goroutine of its own, since the stores wait for the disk.
func (b *Broker) keepStores(ctx context.Context) {
	for pause(ctx, dispatch.TickEvery) {
		b.pins.keepOnly(ask(b, (*dispatch.Dispatcher).GuestsInUse))
		b.releaseData()
		b.holdToQuota()
	}
}

func (b *Broker) releaseData() {
	b.claiming.Lock()
	defer b.claiming.Unlock()
	holders := b.data.Holders()
	unclaimed := ask(b, func(core *dispatch.Dispatcher) []string { return core.Home().Unclaimed(holders) })
	for _, holder := range unclaimed {
		b.data.Release(holder)
	}
}

func (b *Broker) holdToQuota() {
	growing := ask(b, func(core *dispatch.Dispatcher) []string { return core.Home().Growing() })
	if len(growing) == 0 {
		return
	}
	data := map[string]int64{}
	for _, researcher := range growing {
		data[researcher] = b.data.Held(home.HolderPrefix(researcher))
	}
	b.decide(func(core *dispatch.Dispatcher) { core.Home().HoldToQuota(data) })
}
