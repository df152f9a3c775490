package dispatch

import (
	"fmt"
	"slices"
	"time"

	"github.com/javelin/javelin/internal/jobkind"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/wire"
)

// part is what any child has in one job. It is also the job's outbox to that child.
type part struct {
	job   *job
	child jobkind.Child
	link  wire.Outbox[wire.ToHost]
	// left says that the part is over.
	left bool

	// sound says that the child has finished a leaf, and crashes counts those since its last.
	sound   bool
	crashes int
	// unfit, unless nil, is why the child sits the job out until retryAt.
	unfit     *wire.Unfit
	retryAt   time.Duration
	benchings int
	// countsAsWell says that the part is among the job's well ones.
	countsAsWell bool
}

func (p *part) Put(msg wire.ToHost) {
	msg.Job = p.job.id
	if msg.Order != nil && msg.Order.Grant != nil {
		p.job.hasGranted = true
	}
	p.link.Put(msg)
}

func (p *part) Offer(msg wire.ToHost, weight, most int) bool {
	msg.Job = p.job.id
	return p.link.Offer(msg, weight, most)
}

func (p *part) sendEnd() { p.Put(wire.ToHost{End: true}) }

// join links a child that has just been sent the job's Start.
func (p *part) join() {
	p.job.kind.Join(&p.child)
	p.job.role.childJoined(p.child.ID)
}

// leave re-queues all that the child held, but for its long leaves.
func (p *part) leave() {
	p.left = true
	p.recount()
	p.job.kind.Leave(p.child.ID)
}

// hear takes the messages that hosts and lending brokers send alike. Flush after it.
func (p *part) hear(msg jobkind.Message) error {
	switch {
	case msg.Printed != nil:
		p.job.print(*msg.Printed)
		return nil
	case msg.Unfit != nil:
		p.bench(*msg.Unfit)
		p.job.checkCanStart(p)
		return nil
	}
	if err := p.job.kind.FromChild(&p.child, msg); err != nil {
		return fmt.Errorf("it broke the protocol: %w", err)
	}
	if update := updateIn(msg); update != nil {
		p.noteUpdate(update)
	}
	return nil
}

// updateIn returns a child's own update, and nil for one that a lending broker only passes on.
func updateIn(msg jobkind.Message) *lease.Update {
	if msg.Report == nil || msg.Juror != nil {
		return nil
	}
	return msg.Report.Update
}

// noteUpdate keeps count of what a child's update says about the child.
func (p *part) noteUpdate(update *lease.Update) {
	switch {
	case update.Yield.Leaves > 0:
		p.crashes = 0
		// A verdict on a crash counts as a leaf, but shows nothing of the host.
		p.sound = p.sound || len(update.Yield.Failures) == 0
	case update.Crashed():
		p.crashes++
		p.job.tellLedgerOfMemory()
	}
	p.recount()
	p.job.role.noteUpdate(update)
}

// recount keeps the job's count of its well parts up to date.
func (p *part) recount() {
	isWell := p.sound && p.crashes == 0 && p.unfit == nil && !p.left
	switch {
	case isWell && !p.countsAsWell:
		p.job.well++
	case !isWell && p.countsAsWell:
		p.job.well--
	}
	p.countsAsWell = isWell
}

// dismissAll ends every child's part. If the job goes on, what they held is re-queued.
func (j *job) dismissAll(tellEnd func(*part)) {
	dismiss := func(p *part, remove func()) {
		tellEnd(p)
		remove()
		if !j.ended {
			j.ledger.Detach(p.child.ID) // with the End it drops its long leaves too
		}
	}
	for _, p := range slices.Clone(j.hosts.Values()) {
		dismiss(&p.part, p.remove)
	}
	for _, p := range slices.Clone(j.lenders.Values()) {
		dismiss(&p.part, p.remove)
	}
}

// mayResume reports whether a child may go on with work from before it connected. A child that doesn't compare
// its scores with the job's might be pruning by an answer that the home has lost, in going back to a back-up.
func (j *job) mayResume(checksScores bool) bool { return checksScores || !j.traits.HasBounds }
