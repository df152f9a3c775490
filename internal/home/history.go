package home

import (
	"cmp"
	"slices"

	"github.com/javelin/javelin/internal/protocol/wire"
)

// A job's history is a line of lives, and each start of its home begins one. No start can tell whether its journal
// is the latest or a back-up, so each draws an epoch of its own. Within one life a delivery's number stands for one
// content, in every copy of the journal.
//
// A client gives back the epoch that it was last told, as clients of release 1 do too. If the job has that life, and
// had come at least as far in it as the client, the two share one history. If not, the journal has gone back.

// lifeEpochs is how many epochs a life draws from. They lie above the Start's, because a client that moves its
// job takes the next epoch after the one that it was told, and that must beat the Start's at every broker.
const lifeEpochs = 1 << 18

// life returns the current life, as far as the disk has it.
func (j *Job) life() wire.Life {
	return wire.Life{Epoch: cmp.Or(j.Life, j.Start.Epoch), Last: j.saved.Seq}
}

// lifeIsStored reports whether a client may be told the current epoch. After a crash, one that the disk
// never had would make its client look like a visitor from another history.
func (j *Job) lifeIsStored() bool { return j.saved.Life == j.Life }

// beginLife is for a running job that has just been recovered.
func (j *Job) beginLife() {
	lives := append(slices.Clone(j.Lives), j.life())
	if len(lives) > wire.MaxLives {
		lives = slices.Delete(lives, 1, 2) // the oldest stays, as the last that the client is known to have
	}
	j.Lives = lives
	isTaken := func(life wire.Life) bool { return life.Epoch == j.Life }
	for j.Life == 0 || slices.ContainsFunc(lives, isTaken) {
		j.Life = j.Start.Epoch + 1 + j.table.config.Rand.Uint32N(lifeEpochs)
	}
}

// lastShared returns the last delivery that the job's history is known to share with a client's.
func (j *Job) lastShared(open *wire.Open) (shared uint64) {
	theirs := append(slices.Clone(open.Lives), wire.Life{Epoch: open.Epoch, Last: open.Received})
	for _, ours := range append(slices.Clone(j.Lives), j.life()) {
		for _, life := range theirs {
			if life.Epoch == ours.Epoch {
				shared = max(shared, min(life.Last, ours.Last, open.Received))
			}
		}
	}
	return shared
}

func (j *Job) lifeIndex(epoch uint32) int {
	return slices.IndexFunc(j.Lives, func(life wire.Life) bool { return life.Epoch == epoch })
}

// forgetLivesBefore drops the lives that the client has shown it no longer needs.
func (j *Job) forgetLivesBefore(epoch uint32) {
	switch i := j.lifeIndex(epoch); {
	case epoch == j.life().Epoch:
		j.Lives = nil
	case i > 0:
		j.Lives = j.Lives[i:]
	}
}

// hasDeliveriesAfter reports whether the journal has all the deliveries after this one.
func (j *Job) hasDeliveriesAfter(seq uint64) bool { return seq >= max(j.Collected, j.Missing) }
