package dispatch

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/javelin/javelin/deque"
	"github.com/javelin/javelin/internal/jobkind"
	"github.com/javelin/javelin/internal/ordered"
	"github.com/javelin/javelin/internal/placement"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/plain"
	"github.com/javelin/javelin/internal/protocol/wire"
)

const (
	// maxUsed bounds the set that counts the hosts a job has used, and maxHostID an ID in it.
	maxUsed   = 1 << 20
	maxHostID = 64
)

// job is what every running job has, at its home or at a lending broker.
type job struct {
	d      *Dispatcher
	id     wire.JobID
	start  *wire.Start
	traits jobkind.Traits
	ledger *deque.Level
	kind   jobkind.Kind
	role   role
	placed *placement.Job
	// stats and wake are from the latest step.
	stats deque.Stats
	wake  time.Duration
	ended bool
	// suspended says that the job is not among the running ones, though it may be again.
	suspended bool

	hosts   ordered.Map[*Host, *hostPart]
	lenders ordered.Map[*Lender, *lenderPart]
	// stirred are the hosts' parts that have had messages since the last division. watched are those
	// whose slots may be idle by the next tick.
	stirred, watched []*hostPart
	// troubled are the hosts' parts that have crashed, or are kept off the job for now.
	troubled ordered.Set[*hostPart]
	// well counts the parts that finish leaves without crashing.
	well int
	// ticket is the job's place among those that need all their slots at once. See queue.go.
	ticket uint64
	// briefed is what the lending brokers were last told.
	briefed briefing
	// openCircles are those with room, by site. The map is nil until a child has asked for a chunk.
	openCircles map[string][]*circle

	// hasGranted says that some child has been given work.
	hasGranted bool
	// used has the hosts, at any depth, that have finished leaves.
	used map[string]bool
	// droppedText counts the printed bytes that the client hasn't been told are lost.
	droppedText uint64
}

// role is what differs between a broker's own job and one that it relays.
type role interface {
	// guests returns the programs that this broker has for the job.
	guests() []wire.Guest
	// demand is the job's claim on slots, and lendsTo whether a lending broker is to hear of it from here.
	demand() wire.Demand
	lendsTo(l *Lender) bool
	paused() bool

	// carryOut does the role's part of a step, and tick its periodic work.
	carryOut(step *jobkind.Step)
	tick()
	// childJoined is told of each child that gets a part, and childLacks of each that connects without the job.
	childJoined(id string)
	childLacks(id string)
	// These pass news up, to the client or the parent.
	noteUpdate(update *lease.Update)
	noteUsed(host string)
	noteActivity(activity wire.Activity)
	print(text *wire.Printed, weight int) (queued bool)
	// keepText stores printed text for later readers.
	keepText(text wire.Printed)

	// cantStart says that the program has started on no host here, and that all of them blame it.
	cantStart(last *part)
	// supersede drops the job, which has moved on to a higher epoch.
	supersede()
}

func (d *Dispatcher) newJob(id wire.JobID, start *wire.Start, ledger *deque.Level) *job {
	return &job{d: d, id: id, start: start, traits: jobkind.TraitsOf(&start.Spec), ledger: ledger, used: map[string]bool{}}
}

func (j *job) kindConfig() jobkind.Config {
	return jobkind.Config{Start: j.start, Ledger: j.ledger, Rand: rand.New(rand.NewPCG(j.d.random.Uint64(), 0))}
}

// begin enters a job that has its kind and its role.
func (j *job) begin() {
	j.d.running = append(j.d.running, j)
	j.d.byID[j.id] = j
	j.placed = j.d.slots.AddJob(j.id, j.need())
	j.ticket = 0 // a job that was suspended joins the end of the queue
	j.placed.Run = j.start.Run
	j.placed.Program = j.start.Researcher + "/" + j.start.Program
	j.placed.Together = j.start.Spec.Job.Ranks > 0
	j.placed.Stake = j.stakeOn
	j.d.mustDivide = true
}

// stop frees the job's slots. It calls tellEnd for each child, which must see to it that the child is sent the End.
func (j *job) stop(tellEnd func(*part)) {
	j.ended = true
	j.dismissAll(tellEnd)
	if !j.suspended {
		j.withdraw()
	}
}

// withdraw is the reverse of begin.
func (j *job) withdraw() {
	j.d.slots.RemoveJob(j.placed)
	j.d.running = slices.DeleteFunc(j.d.running, func(other *job) bool { return other == j })
	delete(j.d.byID, j.id)
	j.d.mustDivide = true
}

// Flush carries out what follows from the job's latest events.
func (j *job) Flush() { j.flushAt(jobkind.Moment{}) }

func (j *job) flushAt(at jobkind.Moment) {
	if j.ended {
		return
	}
	at.Now = j.d.now()
	at.Paused = j.role.paused()
	step := j.kind.Flush(at)

	j.wake = step.Wake
	j.d.wakeAt(step.Wake)
	for _, host := range step.Used {
		j.use(host)
	}
	for _, host := range step.Resting {
		j.rest(host)
	}
	j.role.carryOut(&step)
}

func (j *job) tick() {
	j.observeIdleSlots()
	j.reviewTroubled()
	if j.stats.Seeks > 0 {
		j.tellLedgerOfMemory()
	}
	j.flushAt(jobkind.Moment{Tick: true})
	if !j.ended {
		j.role.tick()
	}
}

func (j *job) use(host string) {
	if j.used[host] || len(j.used) >= maxUsed || len(host) > maxHostID {
		return
	}
	j.used[host] = true
	j.role.noteUsed(host)
}

// print passes on what pieces printed. If that can't be done at once, the text is counted as lost.
func (j *job) print(text wire.Printed) {
	text.Host = plain.Line(text.Host, 80)
	j.role.keepText(text)
	text.Dropped += j.droppedText
	j.droppedText = 0
	queued := j.role.print(&text, text.Size())
	if !queued {
		j.droppedText = text.Dropped + uint64(len(text.Text))
	}
}

func (j *job) guestFor(platform string) (guest wire.Guest, found bool) {
	i := slices.IndexFunc(j.role.guests(), func(g wire.Guest) bool { return g.Platform == platform })
	if i < 0 {
		return guest, false
	}
	return j.role.guests()[i], true
}

func (j *job) hasGuestFor(platform string) bool {
	_, found := j.guestFor(platform)
	return found
}
