package home

import (
	"slices"

	"github.com/javelin/javelin/deque"
	"github.com/javelin/javelin/internal/jobkind"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/plain"
	"github.com/javelin/javelin/internal/protocol/wire"
)

const (
	maxIDLength   = 32
	maxNameLength = 64
	// maxOusted bounds the earlier runs that a job remembers.
	maxOusted = 8
	takenOver = "another run of the program has attached to this job"
)

// Client is one run of a client program.
type Client struct {
	// ID is that of the member, and Researcher who that counts as.
	ID, Researcher string
	// Name and Program are for people to read.
	Name, Program string
	// Run is the same on each connection of one run.
	Run string
}

// Request is a client's Open, with its costly parts worked out ahead of the broker's lock.
type Request struct {
	wire.Open
	Client Client

	holder string
	// ledger is for the job, in case it starts here.
	ledger *deque.Level
	// notes came with a pool's ledger.
	notes [][]byte
}

// Prepare checks an Open, and restores any ledger that came with it. It needs no lock. The seed must be random.
func Prepare(client Client, open wire.Open, carried []wire.Page, seed uint64) (*Request, *wire.Refusal) {
	name := ""
	if open.Name != nil {
		name = open.Name.Name
	}
	id := string(open.ID)
	if id == "" || plain.Line(id, maxIDLength) != id || len(name) > maxNameLength {
		return nil, refuse("frame", "a job's id is 1 to %d plain characters, and its name at most %d",
			maxIDLength, maxNameLength)
	}
	if err := jobkind.Validate(&open.Spec); err != nil {
		return nil, refuse("frame", "%v", err)
	}
	open.Lives = open.Lives[max(len(open.Lives)-wire.MaxLives, 0):]

	if open.Name != nil && len(open.Name.Fields) > limit.Fields {
		return nil, refuse("frame", "a job names at most %d fields", limit.Fields)
	}

	r := &Request{Open: open, Client: client, holder: HolderOf(client, name), ledger: deque.NewHome(open.Spec.Policy, seed)}
	var nodes []lease.Node
	for _, page := range carried {
		nodes = append(nodes, page.Nodes...)
		if len(page.Notes) > 0 && open.Spec.Pool {
			r.notes = append(r.notes, page.Notes)
		}
	}
	if err := r.ledger.Restore(nodes); err != nil {
		return nil, refuse("frame", "the job's ledger arrived damaged: %v", err)
	}
	return r, nil
}

// Greeting answers a Request. Exactly one of Refusal, Wait and Job is set.
type Greeting struct {
	Refusal *wire.Refusal
	// Wait says why the job can't be opened just yet. Pass that on, and try the same Request again in a moment.
	Wait string

	Job *Job
	// Started says that the job is new here, and needs a Runner.
	Started bool
	// Opened goes first on the stream, and the stored deliveries after After, up to Last, follow. See Send.
	Opened      wire.Opened
	After, Last uint64

	isPool   bool
	recalled []Reading
}

// Open finds, starts or takes over the job that a client asks for, and makes link its stream.
func (t *Table) Open(r *Request, link ClientLink) Greeting {
	g := t.find(r)
	j := g.Job
	if j == nil {
		return g
	}
	if !j.lifeIsStored() {
		return Greeting{Wait: j.whyUnsaved()}
	}
	g.Opened.ID = j.ID
	g.Opened.Epoch = j.life().Epoch
	g.Last = j.saved.Seq
	g.isPool = j.isPool()
	if r.Recall != nil {
		g.recalled = j.recall(r.Recall)
	}
	if r.Resume {
		j.forgetLivesBefore(r.Epoch)
	}
	j.attach(r.Client.Run, link)
	return g
}

func (t *Table) find(r *Request) Greeting {
	j := t.jobs.Get(r.ID)
	owner, epoch, known := t.Known(r.ID)
	switch {
	case known && owner != r.Client.ID:
		return Greeting{Refusal: refuse("owner", "that job is another client's")}
	case known && j == nil:
		return Greeting{Refusal: refuseCancelled()}
	case j == nil && !r.Resume && r.Name != nil:
		return t.findNamed(r)
	case j != nil && j.Retired, j != nil && r.Resume && j.belongsToAnotherRun(r.Client.Run):
		return Greeting{Refusal: refuse("attached", takenOver)}
	case j != nil && r.Resume && (epoch > r.Epoch || epoch == r.Epoch && r.Carry != nil):
		return Greeting{Refusal: RefuseMoved()}
	case j != nil && r.Carry == nil && (r.Resume || epoch >= r.Epoch):
		return j.resume(r)
	case r.Resume && r.Carry == nil:
		return Greeting{Refusal: refuse(wire.ReasonLost, "the broker no longer has the job: its journal is gone, "+
			"or this client was away for over %v; run the program again", t.config.Grace)}
	}
	return t.start(r)
}

// RefuseMoved is for a client that brings an older epoch of a job than the network has.
func RefuseMoved() *wire.Refusal {
	return refuse(wire.ReasonLost, "the job has moved to another broker")
}

// belongsToAnotherRun is false for a run that the job has never heard of, unless some client has come since the
// home started. That run took the job over, and a crash or a restore has lost the record of it.
func (j *Job) belongsToAnotherRun(run string) bool {
	return run != j.Start.Run && (j.attachedInThisLife || slices.Contains(j.Ousted, run))
}

// resume goes on from the last delivery that the client has, or that it can go back to.
// Any other client is refused, and the job stays: the client may carry its mirror here, or run again.
func (j *Job) resume(r *Request) Greeting {
	shared := j.lastShared(&r.Open)
	inStep := shared == r.Received
	if !j.hasDeliveriesAfter(shared) || !inStep && !r.Rewinds {
		next := "run the program again"
		if j.Name != nil {
			next += ", and it goes on from the back-up"
		}
		return Greeting{Refusal: refuse(wire.ReasonLost,
			"the broker has gone back to a back-up, and this client can't follow it there; %s", next)}
	}
	g := Greeting{Job: j, After: shared}
	if !inStep {
		g.Opened.Rewind = &wire.Rewind{Shared: shared, Fed: j.saved.Mark.Fed}
	}
	return g
}

// start begins a job, or takes it from its client's mirror. It replaces any copy of an older epoch.
func (t *Table) start(r *Request) Greeting {
	older := t.jobs.Get(r.ID)
	if older == nil {
		if refusal := t.checkRoom(r.Client.Researcher); refusal != nil {
			return Greeting{Refusal: refusal}
		}
	}
	j := t.newJob(r)
	if s := t.seriesOf(r.Client.ID, r.Name); s != nil && r.Spec.Pool && r.Spec.OneClass && r.Carry == nil {
		j.Mark.Class = s.inheritedClass(r.Name.Scope)
		j.Start.Spec.Class = j.Mark.Class
	}
	t.takeOverStored(j, older)
	if older != nil {
		t.takeOut(older, Moved)
	}
	t.add(j)

	if j.carried {
		t.config.Log.Info("a job moved here", "job", j.ID, "client", j.Client)
	}
	t.config.Log.Debug("job started", "job", j.ID, "program", j.Start.Program, "client", j.Client)
	return Greeting{Job: j, Started: true, After: j.Missing}
}

func (t *Table) newJob(r *Request) *Job {
	j := &Job{ID: r.ID, Ledger: r.ledger, Holder: r.holder}
	j.Start = wire.Start{
		Spec:       r.Spec,
		Run:        r.Client.Run,
		Epoch:      r.Epoch,
		Owner:      r.Client.ID,
		Researcher: r.Client.Researcher,
		Program:    r.Client.Program,
	}
	j.Client = r.Client.Name
	j.Name = r.Name
	j.Began = t.date().UnixNano()
	j.RunBegan = j.Began
	j.Touched = t.date().Unix()
	j.Items = uint64(max(r.Leaves, 0))
	if r.Carry != nil {
		j.carried = true
		j.Mark = *r.Carry
		j.Start.Spec.Class = r.Carry.Class
		j.Seq = r.Received
		j.Missing = r.Received
		j.saved.Seq = r.Received
		j.unsaved.snapshot = true
		j.unrecordedNotes = r.notes
	}
	j.Mark.Stays = jobkind.TraitsOf(&r.Spec).Stays
	return j
}

func (j *Job) attach(run string, link ClientLink) {
	j.passTo(run)
	j.comeBack()
	j.stream = &stream{link: link}
}

// passTo ends the job's stream, if it has one, and makes the job this run's.
func (j *Job) passTo(run string) {
	if old := j.Link(); old != nil {
		if j.Start.Run != run {
			old.Put(wire.ToClient{Refusal: refuse("attached", takenOver)})
		}
		old.Close()
	}
	j.stream = nil
	j.attachedInThisLife = true
	if j.Start.Run != run {
		ousted := append(slices.Clone(j.Ousted), j.Start.Run)
		j.Ousted = ousted[max(len(ousted)-maxOusted, 0):]
		j.Start.Run = run
		j.RunBegan = j.table.date().UnixNano()
		j.RunFrom = j.Seq
		j.Uses.dropAll()
	}
	j.charterChanged()
}
