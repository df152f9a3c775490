package verify

import (
	"math/rand/v2"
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
	// Spot checks only some claims of the hosts that have passed enough checks.
	Spot bool
	// Hold is how long an unchecked claim stays out of the ledger, and so can still be undone.
	Hold time.Duration
	// Equal says that the client can compare results, so that hosts of any class can check each other.
	Equal bool
	// Record returns how many checks a host has passed.
	Record func(host string) int
}

// Jury decides which of the hosts' claims enter one job's ledger.
// It is not safe for concurrent use. Times are durations since any fixed instant.
type Jury struct {
	config Config
	rand   *rand.Rand
	ids    lease.Mint

	began      time.Duration
	now        time.Duration // the time of the last Flush, which stands for that of the events since
	lastReview time.Duration

	ledger *deque.Level // the home's own
	draft  draft        // the ledger as hosts work on it

	// What the claims so far say of the job's leaves.
	leavesSeen uint64
	longLeaf   time.Duration // the time of a recent long leaf; the maximum decays with each claim

	// The ballots, and the runs that hosts make for them.
	ballots     []*ballot // all that are open, and those that have closed since the last review
	mayWantRuns []*ballot // those that assign is to look at
	changed     []*ballot // those that the next Flush is to consider
	openBallots int
	ballotBytes int // the size of the ballots' pieces and claims
	runs        map[lease.ID]*run
	activeRuns  int          // how many runs are neither late nor lost
	comparisons []comparison // those that the client has yet to answer

	// The hosts that are attached.
	hostByID      map[string]*attachedHost
	hosts         []*attachedHost
	idleHosts     []*attachedHost // those that could start another run
	demand        int             // how many more runs they could start, in all
	classSizes    map[string]int  // how many hosts each class has
	lastDeparture time.Duration   // when a host that may come back last left, or zero if none has

	// What is known of all hosts that the job has met, by their IDs.
	seen           map[string]bool
	leftWithStakes map[string]bool
	caught         []string       // banned by this jury
	distrusted     []string       // no more of their claims go unchecked
	wrongAnswers   map[string]int // how many of a host's answers were outvoted
	unchecked      map[string]int // how many of a host's claims entered the ledger without being repeated

	paused bool
	failed bool
	stats  deque.Stats
	out    Effects // what the next Flush returns
}

// Effects is what the owner must do after a Flush, besides flushing the ledger.
type Effects struct {
	Orders      []deque.Addressed // to hosts, by their IDs
	Comparisons []Comparison      // to the client

	Passed     []Host   // each has passed one more check, which adds to its record
	Distrusted []Host   // they lose their records
	Outvoted   []Host   // they were wrong for the first time
	Caught     []Host   // they are to be banned
	Pardoned   []string // the IDs of the hosts whose bans are to be lifted

	// Doubt, unless empty, says why the ledger may have wrong results.
	Doubt string
	// Fatal ends the job.
	Fatal *lease.Failure
}

// New returns the jury of a home's ledger. Nothing else may change that ledger. The seed must be secret.
func New(config Config, ledger *deque.Level, seed uint64, now time.Duration) *Jury {
	j := &Jury{
		config:         config,
		rand:           rand.New(rand.NewPCG(seed, 0)),
		began:          now,
		now:            now,
		ledger:         ledger,
		runs:           map[lease.ID]*run{},
		hostByID:       map[string]*attachedHost{},
		classSizes:     map[string]int{},
		seen:           map[string]bool{},
		leftWithStakes: map[string]bool{},
		wrongAnswers:   map[string]int{},
		unchecked:      map[string]int{},
	}
	j.ids.Origin = j.rand.Uint64() // hosts see the origin, so it can't be the seed
	j.draft = newDraft(ledger, j.rand.Uint64())
	return j
}

// Add gives the job a root piece.
func (j *Jury) Add(work []byte, priority int) {
	root := j.ledger.AddRanked(work, priority)
	_ = j.draft.level.Replay(lease.Change{Root: &root}) // it can't fail, since the root's ID is new
}

// FindWork is as on a ledger, for the work as hosts see it.
func (j *Jury) FindWork(matches func(deque.Work) bool) []deque.Work {
	return j.draft.level.FindWork(matches)
}

// Decide applies an update on the owner's word, in its turn among the claims. It is dropped if a claim that it
// rests on is undone.
func (j *Jury) Decide(work deque.Work, update *lease.Update) error {
	for _, b := range j.ballots {
		if b.entry == nil && b.piece.ID == work.ID {
			j.closeBallot(b)
		}
	}
	piece := lease.Node{ID: work.ID, Data: work.Data}
	return j.addEntry(&entry{piece: piece, vote: vote{claim: &claim{}}, update: update, added: j.now, checked: true})
}

// Pause stops new pieces, or resumes them.
func (j *Jury) Pause(paused bool) { j.paused = paused }

// Flush decides on the events so far, and returns what follows from them.
func (j *Jury) Flush(now time.Duration) Effects {
	j.now = now
	for i := 0; i < len(j.changed); i++ { // the list grows if a verdict expels a host
		j.consider(j.changed[i])
	}
	j.changed = nil
	if now-j.lastReview >= ReviewEvery {
		j.lastReview = now
		j.review()
	}
	j.commit()
	if !j.failed {
		j.assign()
	}
	out := j.out
	j.out = Effects{}
	return out
}

// order queues o for the host with this ID.
func (j *Jury) order(host string, o lease.Order) {
	j.out.Orders = append(j.out.Orders, deque.Addressed{Child: host, Order: o})
}

// fail ends the job, unless it has failed already.
func (j *Jury) fail(f lease.Failure) {
	if !j.failed {
		j.failed = true
		j.out.Fatal = &f
	}
}

// failJob ends the job for a cause that is no one piece's.
func (j *Jury) failJob(cause string) { j.fail(lease.Failure{Index: -1, Cause: cause}) }
