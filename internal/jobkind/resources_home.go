package jobkind

import (
	"errors"
	"log/slog"
	"time"

	"github.com/javelin/javelin/internal/jobkind/resources"
	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/spec"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/storage/journal"
)

// resourceHome has a job's locks, and answers its leaves' asks. A value goes to the journal with the step
// that wrote it. Memory has the values that are on their way there, and a cache of the rest.
type resourceHome struct {
	resourceRoutes
	id    wire.JobID
	locks *resources.Locks
	cache *ValueCache
	log   *slog.Logger
	now   time.Duration // of the latest flush

	unsaved map[lease.Cell]*awaitedValue // each cell's latest write, until it is on disk
	loading map[lease.Cell]*awaitedValue // the cells that are being read from the disk
}

// awaitedValue is a value on its way to or from the disk, and the answers that wait for it to arrive.
type awaitedValue struct {
	value   []byte
	answers []lease.Answer
}

func newResourceHome(inner Kind, base *plainKind, config HomeConfig) (Kind, error) {
	k := &resourceHome{
		resourceRoutes: newResourceRoutes(inner, base),
		id:             config.ID,
		locks:          resources.NewLocks(config.Rand.Uint64()),
		cache:          config.Values,
		log:            config.Log,
		unsaved:        map[lease.Cell]*awaitedValue{},
		loading:        map[lease.Cell]*awaitedValue{},
	}
	config.Ledger.Guard(k.locks.Allow)
	k.routes.Connect()
	if config.Stored == nil {
		return k, nil
	}
	return k, k.recoverScores(config.Stored)
}

func (k *resourceHome) recoverScores(read func(journal.Key) ([]byte, error)) error {
	for id, resource := range k.base.Start.Spec.Job.Resources {
		if resource.Kind != spec.Bound {
			continue
		}
		stored, err := decodeCell(read(keyOf(lease.CellOf(id, 0))))
		if errors.Is(err, journal.ErrMissing) {
			continue
		}
		if err != nil {
			return err
		}
		best, _, err := frame.Next[lease.Offer](stored.Value)
		if err != nil {
			return err
		}
		k.settle([]lease.Offer{best})
	}
	return nil
}

func (k *resourceHome) FromClient(msg wire.FromClient) {
	if msg.Feed != nil {
		k.base.step.Growth += int64(lease.WritesSize(msg.Feed.Values))
		k.write(&k.base.step, msg.Feed.Values, false)
	}
	k.Kind.FromClient(msg)
}

// Flush makes the step's writes, and then answers the asks that can be answered.
func (k *resourceHome) Flush(at Moment) Step {
	k.now = at.Now
	step := k.Kind.Flush(at)
	if at.Tick && !at.Paused {
		step.Counts.Stalls += k.locks.Expire(at.Now)
	}
	offers, asks := k.routes.Flush()
	for _, offer := range offers {
		k.write(&step, []lease.Write{{Cell: lease.CellOf(offer.Bound, 0), Value: Encode(offer)}}, true)
		step.AfterSave = append(step.AfterSave, func() { k.settle([]lease.Offer{offer}) })
	}
	for _, commit := range step.Yield.Commits {
		k.write(&step, commit.Writes, true)
		step.Growth += min(commit.Growth, int64(lease.WritesSize(commit.Writes)))
		k.locks.Committed(commit, at.Now)
	}
	for _, ask := range asks {
		if ask.Lock || ask.Release {
			k.locks.Ask(ask, at.Now)
		} else {
			k.fill(&step, lease.Answer{ID: ask.ID, Cell: ask.Cell})
		}
	}
	for _, a := range k.locks.Flush() {
		if a.Retry {
			step.Counts.Reruns++
			k.answer(a)
		} else {
			k.fill(&step, a)
		}
	}
	return step
}

func (k *resourceHome) write(step *Step, writes []lease.Write, changed bool) {
	if len(writes) == 0 {
		return
	}
	values := make([]awaitedValue, len(writes))
	for i, w := range writes {
		values[i].value = w.Value
		k.unsaved[w.Cell] = &values[i]
		delete(k.loading, w.Cell) // what that read brings is out of date for later asks
		step.Entries = append(step.Entries, Entry{
			Key:   keyOf(w.Cell),
			Value: cellValue{Value: w.Value, Changed: changed},
			Size:  lease.WritesSize(writes[i : i+1]),
		})
	}
	step.AfterSave = append(step.AfterSave, func() {
		for i, w := range writes {
			k.arrived(k.unsaved, w.Cell, &values[i])
		}
	})
}

// arrived sends the answers that waited for a value, and caches it if it is still the cell's latest.
func (k *resourceHome) arrived(from map[lease.Cell]*awaitedValue, cell lease.Cell, v *awaitedValue) {
	if from[cell] == v {
		delete(from, cell)
		k.cache.Put(cacheKey{k, cell}, v.value, k.now)
	}
	for _, a := range v.answers {
		a.Value = v.value
		k.answer(a)
	}
}

// fill adds its value to an answer, and sends it. A plain read gets only what is on disk.
// A lock needn't wait for that: if the value is lost in a crash, so is the lock's token.
func (k *resourceHome) fill(step *Step, a lease.Answer) {
	unsaved := k.unsaved[a.Cell]
	cached, isCached := k.cache.Get(cacheKey{k, a.Cell}, k.now)
	switch {
	case unsaved != nil && a.Token == 0:
		unsaved.answers = append(unsaved.answers, a)
	case unsaved != nil:
		a.Value = unsaved.value
		k.answer(a)
	case isCached:
		a.Value = cached
		k.answer(a)
	default:
		k.load(step, a)
	}
}

func (k *resourceHome) load(step *Step, a lease.Answer) {
	if v := k.loading[a.Cell]; v != nil {
		v.answers = append(v.answers, a)
		return
	}
	v := &awaitedValue{answers: []lease.Answer{a}}
	k.loading[a.Cell] = v
	done := func(stored []byte, err error) { k.loaded(a.Cell, v, stored, err) }
	step.Reads = append(step.Reads, Read{Job: k.id, Key: keyOf(a.Cell), Done: done})
	step.Counts.Loads++
}

func (k *resourceHome) loaded(cell lease.Cell, v *awaitedValue, stored []byte, err error) {
	content, err := decodeCell(stored, err)
	if err == nil || errors.Is(err, journal.ErrMissing) { // a cell that was never written is empty
		v.value = content.Value
		k.arrived(k.loading, cell, v)
		return
	}
	k.log.Error("can't read a resource", "job", k.id, "cause", err)
	if k.loading[cell] == v {
		delete(k.loading, cell)
	}
	for _, a := range v.answers {
		a.Error = "the broker can't read it from its journal, which may be damaged; " +
			"tell its operator, and run the job again"
		k.answer(a)
	}
}
