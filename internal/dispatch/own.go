package dispatch

import (
	"fmt"
	"time"

	"github.com/javelin/javelin/internal/home"
	"github.com/javelin/javelin/internal/jobkind"
	"github.com/javelin/javelin/internal/ordered"
	"github.com/javelin/javelin/internal/placement"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/spec"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/storage/journal"
)

const (
	// A job that stays paused for this many ticks gives up its slots, and so stops producing.
	pausedPatience = 4
	// A pool that has had no items for this many ticks keeps only the slots that no other job wants.
	idlePatience = 4
	// A job fails after spareCrashes, and crashesPerSlot for each of its slots, with no leaf finished.
	spareCrashes   = 12
	crashesPerSlot = 8
	mostCrashes    = 1 << 20
)

// ownJob is a running job that this broker is the home of. It is that job's home.Runner.
type ownJob struct {
	*job
	home *home.Job
	// away are the children that held pieces before a restart, and haven't come back.
	away        ordered.Set[string]
	pausedTicks int
	// idleTicks counts those in a row at which a pool has had no items.
	idleTicks int
	// crashed has the pieces that have crashed since the last leaf, on any host. A host that connects again repeats its reports.
	crashed map[lease.ID]bool
	// missing are the chunks that the client is yet to be asked for.
	missing []wire.Hash
	// dataTrouble, unless empty, says why an output can't be stored.
	dataTrouble string

	display display
}

// runJob gives a new or recovered job its runner. stored is nil for a job that has nothing in the journal yet.
func (d *Dispatcher) runJob(h *home.Job, stored func(journal.Key) ([]byte, error)) (*ownJob, error) {
	j := &ownJob{job: d.newJob(h.ID, &h.Start, h.Ledger), home: h, crashed: map[lease.ID]bool{}}
	kind, err := jobkind.NewHome(jobkind.HomeConfig{
		Config:   j.kindConfig(),
		ID:       h.ID,
		Now:      d.now(),
		Age:      h.Age,
		Slots:    func() int { return j.usage().Slots },
		Record:   d.config.Credit.Record,
		SpotHold: d.config.SpotHold,
		Values:   d.values,
		Stored:   stored,
		Log:      d.config.Log,
	})
	if err != nil {
		return nil, err
	}
	j.kind = kind
	j.role = j
	j.display = newDisplay(h.Mark, d.now())
	h.Runner = j
	j.begin()
	return j, nil
}

func (d *Dispatcher) recoverJob(h *home.Job, disk home.Disk) error {
	away := h.Ledger.Reserve()
	j, err := d.runJob(h, func(key journal.Key) ([]byte, error) { return disk.Get(string(h.ID), key) })
	if err != nil {
		return err
	}
	for _, id := range away {
		j.away.Add(id)
	}
	j.hasGranted = len(away) > 0 || h.Mark.Leaves > 0
	return nil
}

// ownJob returns a running job of this broker's, or nil.
func (d *Dispatcher) ownJob(id wire.JobID) *ownJob {
	if j := d.byID[id]; j != nil {
		own, _ := j.role.(*ownJob)
		return own
	}
	return nil
}

func (j *ownJob) guests() []wire.Guest { return j.home.Guests }

func (j *ownJob) lendsTo(*Lender) bool { return true }

func (j *ownJob) paused() bool { return j.home.Paused() }

// demand puts a job in the background if its results may be for nothing or can't be stored, or if it has nothing to do.
func (j *ownJob) demand() wire.Demand {
	return wire.Demand{
		Spare:      j.stats.Spare,
		Background: j.home.Unattended() || j.home.DiskTrouble() != "" || j.idleTicks >= idlePatience,
		Paused:     j.pausedTicks >= pausedPatience,
	}
}

func (j *ownJob) carryOut(step *jobkind.Step) {
	effects := &j.d.effects
	for _, read := range step.Reads {
		if !j.home.IsStored() {
			// Whatever the journal has under the job's ID is left from a damaged or older copy.
			done := read.Done
			read.Done = func([]byte, error) { done(nil, journal.ErrMissing) }
		}
		effects.Reads = append(effects.Reads, read)
	}
	effects.Counts.Add(step.Counts)
	effects.Counts.Leaves += step.Yield.Leaves
	effects.Counts.addWork(j.start.Spec.Policy, j.stats, step.Stats)
	if step.Stats.Seeks != j.stats.Seeks {
		j.d.mustDivide = true
	}
	if step.Stats.Roots > 0 && j.idleTicks > 0 {
		j.d.mustDivide = j.d.mustDivide || j.idleTicks >= idlePatience
		j.idleTicks = 0
	}
	j.stats = step.Stats

	if link := j.home.Link(); link != nil {
		for _, msg := range step.ToClient {
			link.Put(msg)
		}
	}
	if step.Printed != nil {
		j.job.print(wire.Printed{Text: step.Printed})
	}
	j.applyVerdicts(&step.Verdicts)
	step.Failed = j.display.noteFailures(step.Yield.Failures)
	j.home.Record(&step.Record, step.Stats)
}

func (j *ownJob) applyVerdicts(verdicts *jobkind.Verdicts) {
	config, effects := &j.d.config, &j.d.effects
	for _, host := range verdicts.Passed {
		config.Credit.Pass(host.ID, host.Name)
		effects.Counts.Checks++
	}
	for _, host := range verdicts.Distrusted {
		config.Credit.Distrust(host.ID, host.Name)
	}
	for _, host := range verdicts.Caught {
		config.Log.Warn("host caught, and banned", "host", host.Name, "id", host.ID, "job", j.id)
		effects.Bans = append(effects.Bans, Ban{Host: host.ID})
		effects.Counts.Caught++
	}
	for _, id := range verdicts.Pardoned {
		config.Log.Warn("ban lifted, since the job isn't deterministic", "id", id, "job", j.id)
		effects.Bans = append(effects.Bans, Ban{Host: id, Lifted: true})
	}
}

// favouritesLead is how long the hosts that were picked for a job's ranks have to take their seats, before any host may.
const favouritesLead = 5 * time.Second

func (j *ownJob) tick() {
	if !j.placed.Together || j.age() >= favouritesLead {
		j.placed.Most = 0
	}
	if j.home.Paused() {
		j.pausedTicks++
	} else {
		j.pausedTicks = 0
	}
	if j.start.Spec.Pool && j.stats.Roots == 0 {
		j.idleTicks++
	}
	leaves, share := j.done(j.kind.Status(j.d.now(), 0))
	j.display.sample(leaves, share, j.d.now())
	j.sendProgress()
	if j.d.now() > home.ReservedFor && j.away.Len() > 0 {
		for _, id := range j.away.Take() {
			j.ledger.Detach(id)
		}
		j.Flush()
	}
}

// chooseClass ties a job that wants one class of host to the largest that suits it.
// Until the job has given out work, it chooses again if no host of its class is left.
func (j *ownJob) chooseClass() {
	need := j.placed.Need()
	if !need.OneClass || need.Class != "" && j.hasGranted {
		return
	}
	if obstacle, _ := need.Explain(&j.d.usable); need.Class != "" && obstacle == placement.NoObstacle {
		return
	}
	class := need.BestClass(&j.d.usable)
	if class == "" || class == need.Class {
		return
	}
	j.dismissAll((*part).sendEnd)
	j.home.SetClass(class)
	j.needChanged()
}

func (j *ownJob) childJoined(id string) { j.away.Delete(id) }

// childLacks re-queues what a child held before the restart, if it has come back without that.
func (j *ownJob) childLacks(id string) {
	if j.away.Has(id) {
		j.away.Delete(id)
		j.ledger.Detach(id)
		j.Flush()
	}
}

// noteUpdate ends a job that crashes again and again without a leaf being found guilty,
// as when Split has no end and memory runs out a little deeper each time.
func (j *ownJob) noteUpdate(update *lease.Update) {
	if update.Yield.Leaves > 0 {
		clear(j.crashed)
	}
	if !update.Crashed() || j.traits.JudgesCrashes {
		return
	}
	if len(j.crashed) < mostCrashes {
		j.crashed[update.ID] = true
	}
	perSlot := crashesPerSlot + max(j.start.Spec.Job.Settings().Tries-spec.UsualTries, 0)
	// With one bad host among good ones that have long leaves, most hosts aren't crashing.
	if len(j.crashed) < min(spareCrashes+perSlot*max(j.usage().Slots, 1), mostCrashes) || !j.allCrashing() {
		return
	}
	failure := update.Tree[0].Trouble.Last
	failure.Cause = fmt.Sprintf("slots crashed %d times with no leaf finished; make sure that Split returns "+
		"no parts for a leaf. The last time, %s", len(j.crashed), failure.Cause)
	j.Flush()
	if !j.ended {
		j.home.End(&failure)
	}
}

func (j *ownJob) noteUsed(string) {}

func (j *ownJob) noteActivity(activity wire.Activity) { j.display.noteActivity(activity, j.d.now()) }

func (j *ownJob) print(text *wire.Printed, weight int) bool {
	if text.OnlyKept {
		return true
	}
	link := j.home.Link()
	return link != nil && link.Offer(wire.ToClient{Printed: text}, weight, limit.Printed)
}

func (j *ownJob) keepText(text wire.Printed) {
	if j.home.Name == nil {
		j.display.noteText(&text)
	} else {
		j.home.KeepText(text)
	}
}

// cantStart fails the job, unless it has run before, or is verified and has only the word of too few hosts.
func (j *ownJob) cantStart(last *part) {
	if j.home.Mark.Leaves > 0 || !last.child.Lends && j.hosts.Len() < j.traits.Quorum {
		return
	}
	j.home.End(&lease.Failure{
		Index:  -1,
		Host:   last.child.Name,
		Stderr: last.unfit.Stderr,
		Cause: "the program ended in its slot before it reached client.Main (" + last.unfit.Cause + "); " +
			"code before Main runs in every slot, with no files, network, arguments or environment, " +
			"so move that work into Main's function",
	})
}

func (j *ownJob) supersede() { j.d.home.Supersede(j.id) }

// Conclude implements home.Runner.
func (j *ownJob) Conclude(end *wire.End) {
	if link := j.home.Link(); link != nil && j.droppedText > 0 {
		link.Put(wire.ToClient{Printed: &wire.Printed{Dropped: j.droppedText}})
	}
	end.Progress = j.progress()
	if j.start.Spec.Report {
		end.Timeline = j.display.wholeTimeline(j.d.now())
	}
	if end.Fatal != nil {
		j.display.noteFailure(*end.Fatal)
	}
}

// Stop implements home.Runner. A child keeps its last reports until the End can't be lost, but its slots are free.
func (j *ownJob) Stop() {
	if !j.home.Retired {
		j.d.effects.Counts.Ended = append(j.d.effects.Counts.Ended, j.home.Outcome)
	}
	j.remember()
	j.stop(func(p *part) {
		if !j.home.EndIsSafe() && !p.child.Lends {
			p.Put(wire.ToHost{Allot: &wire.Allot{}})
		}
		j.home.AfterEndIsSafe(p.sendEnd)
	})
}

// age is the time on the job's timeline, which starts again with its home, and stands still while the job is stopped.
func (j *ownJob) age() time.Duration {
	age := j.d.now() - j.display.since
	if j.suspended {
		ran := time.Duration(j.home.EndedAt-j.home.BeganAt()) * time.Millisecond
		age -= min(max(j.home.Age()-ran, 0), age)
	}
	return age
}
