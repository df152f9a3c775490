package broker

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/javelin/javelin/deque"
	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/storage/journal"
	"github.com/javelin/javelin/internal/transport/backoff"
)

// reservedFor is how long after a restart pieces wait for their holders, who may have gone on with them.
const reservedFor = backoff.Longest + 2*time.Second

func load[T any](from *journal.Journal, id wire.JobID, kind byte, seq uint64) (value T, err error) {
	data, err := from.Get(string(id), journal.Key{Kind: kind, Seq: seq})
	if err == nil {
		value, _, err = frame.Next[T](data)
	}
	return value, err
}

// recoverJobs reads the journal. A damaged job is left on disk, and doesn't stop the others.
func (b *Broker) recoverJobs() error {
	ids, err := b.journal.Jobs()
	for _, id := range ids {
		j, err := b.recoverJob(wire.JobID(id))
		if err != nil {
			b.config.Log.Error("a job in the journal is damaged; its client can bring it back, or must start it again", "job", id, "cause", err)
			b.damaged[wire.JobID(id)] = true
			continue
		}
		if b.adopt(j); !j.ended {
			b.config.Log.Info("job recovered", "job", id, "leaves", j.home.Mark.Leaves)
		}
	}
	return err
}

func (b *Broker) recoverJob(id wire.JobID) (_ *job, err error) {
	h := &home{away: map[string]bool{}}
	if h.charter, err = load[charter](b.journal, id, kindCharter, 0); err != nil {
		return nil, err
	}
	if h.state, err = load[state](b.journal, id, kindState, 0); err != nil {
		return nil, err
	}
	j := newJob(id, h.Start, deque.NewHome(h.Start.Spec.Policy, rand.Uint64()))
	j.becomeHome(h)
	if j.ended, h.saved = h.Outcome != "", h.state; j.ended {
		return j, nil
	}
	if err := errors.Join(b.replay(j), b.recoverScores(j), b.recoverRanks(j)); err != nil {
		return nil, err
	}
	for _, name := range j.level.Reserve() {
		h.away[name] = true
	}
	// A guest that has gone missing comes again with the client.
	for _, g := range h.Guests {
		if pin := b.guests.Get(g.Hash); pin != nil {
			j.guests[g.Platform] = &storedGuest{g, pin}
		}
	}
	h.newSnapshot = true // the log's size is not known
	return j, nil
}

func (b *Broker) replay(j *job) error {
	var snapshot []lease.Node
	for seq := j.home.LogFrom + 1; seq <= j.home.LogTo; seq++ {
		entry, err := load[wire.Delivery](b.journal, j.id, kindLedger, seq)
		if page := entry.Page; page != nil {
			if snapshot = append(snapshot, page.Nodes...); page.Last {
				err = j.level.Restore(snapshot)
			}
		}
		for i := 0; err == nil && i < len(entry.Changes); i++ {
			err = j.level.Replay(entry.Changes[i])
		}
		if err != nil {
			return fmt.Errorf("entry %d: %w", seq, err)
		}
	}
	return nil
}
