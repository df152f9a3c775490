package verify

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/javelin/javelin/deque"
	"github.com/javelin/javelin/internal/protocol/lease"
)

// ReviewEvery is how often the owner must Flush, even if nothing has happened.
const ReviewEvery = 250 * time.Millisecond

// Config is how a job is verified.
type Config struct {
	// Quorum is how many hosts must agree, at least two.
	Quorum int
	// Spot checks only some claims of hosts with a record. The rest can be undone for Hold.
	Spot bool
	Hold time.Duration
	// Equal says that the client can compare results, so that hosts of any class can check each other.
	Equal bool
	// Record returns how many checks a host has passed.
	Record func(host string) int
}

// Jury is not safe for concurrent use. Times are durations since any fixed instant.
type Jury struct {
	config Config
	rand   *rand.Rand
	mint   lease.Mint
	// Events carry no time, so they go by that of the last Flush.
	began, now, reviewed time.Duration

	ledger, draft *deque.Level
	log           []*entry // the draft less the ledger
	held          int      // its size
	ahead         lease.Yield
	makers        map[lease.ID]*entry
	batches       map[string][]*entry // by host
	doomed        bool                // the draft has a fatal failure
	leaves        uint64
	leaf          time.Duration // a recent long one

	hearings, queue, touched []*hearing // all, with some that are over; those that may want runs; those with news
	undecided, backlog       int
	runs                     map[lease.ID]*run
	running                  int // those that aren't late
	comparing                []comparing

	jurors             map[string]*juror
	seats, hungry      []*juror
	hunger             int
	classes            map[string]int
	leftAt             time.Duration // when a host last did
	seen               map[string]bool
	caught, distrusted []string
	strikes            map[string]int // by host, its answers that were outvoted
	unchecked          map[string]int // by host, its steps in the ledger that nobody has repeated

	paused, failed bool
	stats          deque.Stats
	out            Effects
}

// Effects is what the owner must do after a Flush, besides flushing the ledger.
type Effects struct {
	Orders      []deque.Addressed
	Comparisons []Comparison
	// Passed gain in record, Distrusted lose theirs, Outvoted were wrong for the first time, and Caught are to be banned.
	Passed, Distrusted, Outvoted, Caught []Host
	// Pardoned are the IDs of those whose bans are to be lifted.
	Pardoned []string
	// Doubt, unless empty, says why the ledger may have wrong results.
	Doubt string
	// Fatal ends the job.
	Fatal *lease.Failure
}

// New returns the jury of a home's ledger, which it alone will change. The seed must be secret.
func New(config Config, ledger *deque.Level, seed uint64, now time.Duration) *Jury {
	j := &Jury{
		config: config, rand: rand.New(rand.NewPCG(seed, 0)), began: now, now: now, ledger: ledger, runs: map[lease.ID]*run{},
		jurors: map[string]*juror{}, classes: map[string]int{}, seen: map[string]bool{}, strikes: map[string]int{}, unchecked: map[string]int{},
	}
	j.mint.Origin = j.rand.Uint64() // hosts see it, so it isn't the seed
	j.newDraft()
	return j
}

// Add gives the job a root piece.
func (j *Jury) Add(work []byte) {
	_ = j.draft.Replay(lease.Change{Root: new(j.ledger.Add(work))}) // its ID is new
}

// Pause stops new pieces, or resumes them.
func (j *Jury) Pause(paused bool) { j.paused = paused }

// Flush decides on the events so far, and returns what follows from them.
func (j *Jury) Flush(now time.Duration) Effects {
	j.now = now
	for i := 0; i < len(j.touched); i++ {
		j.consider(j.touched[i])
	}
	if j.touched = nil; now-j.reviewed >= ReviewEvery {
		j.reviewed = now
		j.review()
	}
	if j.commit(); !j.failed {
		j.assign()
	}
	out := j.out
	j.out = Effects{}
	return out
}

// Stats has Size, Spare, Requeued and Backups, beyond the ledger's own.
func (j *Jury) Stats() deque.Stats {
	s := j.stats
	s.Size, s.Spare = j.draft.Stats().Size+j.held+j.backlog, len(j.queue) > 0 || j.mayOpen()
	return s
}

// Ahead is the progress that the ledger doesn't have yet.
func (j *Jury) Ahead() (leaves uint64, share float64) { return j.ahead.Leaves, j.ahead.Share }

// Leases returns the oldest runs, at most n.
func (j *Jury) Leases(n int) (all []deque.Lease) {
	for _, h := range j.hearings {
		if i := slices.IndexFunc(h.runs, func(r *run) bool { return !r.lost }); i >= 0 && len(all) < n {
			all = append(all, deque.Lease{Child: h.runs[i].by.Name, Age: j.now - h.runs[i].began, Backups: h.backups})
		}
	}
	return all
}

// Idle lists the hosts that have slots for a job which stands still, so that those are of no use to it.
func (j *Jury) Idle() (ids []string) {
	for i := 0; j.running == 0 && j.undecided+j.draft.Pending() > 0 && i < len(j.hungry); i++ {
		ids = append(ids, j.hungry[i].ID)
	}
	return ids
}

// Waiting says why the job stands still, if that is for want of hosts or of its client.
func (j *Jury) Waiting() string {
	most := 0
	for _, n := range j.classes {
		most = max(most, n)
	}
	kind := " of the same platform"
	if j.config.Equal {
		kind = ""
	}
	switch {
	case j.running > 0 || len(j.seats) == 0:
	case len(j.comparing) > 0:
		return "its program must compare two results with their Equal method, so it has to be running"
	case most < j.config.Quorum:
		return fmt.Sprintf("too few hosts for a quorum: it needs %d%s, and has %d", j.config.Quorum, kind, most)
	case slices.ContainsFunc(j.hearings, func(h *hearing) bool { return !h.over && h.tally().disputed() && j.fresh(h) == 0 }):
		return fmt.Sprintf("its hosts disagree on a piece, and it needs another host%s to settle that", kind)
	default:
		if i := slices.IndexFunc(j.hearings, j.lacksAbleHosts); i >= 0 {
			return fmt.Sprintf("too few hosts for a quorum: %s, so it needs another host%s", j.hearings[i].inability(), kind)
		}
	}
	return ""
}

// lacksAbleHosts is true of a hearing that every host has tried, though some couldn't finish.
func (j *Jury) lacksAbleHosts(h *hearing) bool {
	return !h.over && len(h.abstained) > 0 && len(h.votes) > 0 && j.fresh(h) == 0 && j.now-h.since > shortWait
}
