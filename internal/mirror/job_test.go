package mirror

import (
	"errors"
	"iter"
	"slices"
	"strings"
	"testing"

	"github.com/javelin/javelin/deque"
	"github.com/javelin/javelin/internal/jobkind/verify"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/wire"
)

var lost = wire.ToClient{Refusal: &wire.Refusal{Reason: wire.ReasonLost, Message: "no such job"}}

// newJob returns a job with these roots. An empty name leaves it unnamed.
func newJob(t *testing.T, name string, roots ...[]byte) *Job {
	nextRoot, stop := iter.Pull(slices.Values(roots))
	t.Cleanup(stop)
	open := wire.Open{ID: "job"}
	if name != "" {
		open.Name = &wire.Name{Name: name}
	}
	return New(Config{Open: open, NextRoot: nextRoot, Seed: 1})
}

func connect(t *testing.T, j *Job, broker string) Greeting {
	t.Helper()
	greeting, err := j.Connect(broker)
	if err != nil {
		t.Fatal(err)
	}
	return greeting
}

// openAt connects to a broker that accepts the job.
func openAt(t *testing.T, j *Job, broker string) (Greeting, Step) {
	t.Helper()
	greeting := connect(t, j, broker)
	return greeting, j.Hear(wire.ToClient{Opened: &wire.Opened{ID: greeting.Open.ID, Epoch: greeting.Open.Epoch}})
}

func deliver(j *Job, d wire.Delivery) Step { return j.Hear(wire.ToClient{Delivery: &d}) }

// ledgerOf returns a home's ledger with these roots, and the changes that made it.
func ledgerOf(roots ...string) (*deque.Level, []lease.Change) {
	home := deque.NewHome(deque.Deterministic, 7)
	for _, root := range roots {
		home.Add([]byte(root))
	}
	return home, home.Flush(0).Changes
}

// finishing is the change that says that a root is done.
func finishing(root *lease.Node) []lease.Change {
	mint := lease.Mint{Origin: 8}
	return []lease.Change{{Update: &lease.Update{ID: root.ID, Tree: []lease.Node{{ID: mint.Next(), State: lease.Done}}}}}
}

// carried lists the work in a greeting's ledger, sorted.
func carried(greeting Greeting) string {
	var work []string
	for _, page := range greeting.Ledger {
		for _, node := range page.Nodes {
			work = append(work, string(node.Data))
		}
	}
	slices.Sort(work)
	return strings.Join(work, " ")
}

func TestOnlyTheNextDeliveryIsFresh(t *testing.T) {
	j := newJob(t, "")
	openAt(t, j, "a")
	var fresh []uint64
	for _, seq := range []uint64{0, 1, 1, 3, 2, 1, 3} {
		step := deliver(j, wire.Delivery{Seq: seq})
		if step.Fresh != nil {
			fresh = append(fresh, step.Fresh.Seq)
		}
	}
	if !slices.Equal(fresh, []uint64{1, 2, 3}) {
		t.Errorf("the program got the deliveries %v", fresh)
	}
	open := connect(t, j, "a").Open
	if !open.Resume || open.Received != 3 || open.Epoch != 0 || open.Carry != nil {
		t.Errorf("back at its home, the job opens with %+v", open)
	}
}

func TestDeliveriesAreConfirmedUnlessStoredOrLast(t *testing.T) {
	for name, c := range map[string]struct {
		msg       wire.ToClient
		confirmed bool
	}{
		"results":  {wire.ToClient{Delivery: &wire.Delivery{Seq: 1}}, true},
		"a repeat": {wire.ToClient{Delivery: &wire.Delivery{}}, true},
		"stored":   {wire.ToClient{Delivery: &wire.Delivery{Seq: 1}, Stored: true}, false},
		"the end":  {wire.ToClient{Delivery: &wire.Delivery{Seq: 1, End: &wire.End{}}}, false},
		"progress": {wire.ToClient{Progress: &wire.Progress{}}, false},
	} {
		j := newJob(t, "")
		openAt(t, j, "a")
		replies := j.Hear(c.msg).Replies
		if confirmed := len(replies) == 1 && replies[0].Took; confirmed != c.confirmed {
			t.Errorf("%s got the replies %+v", name, replies)
		}
	}
}

func TestAJobMovesWithTheWorkWhoseResultsAreMissing(t *testing.T) {
	j := newJob(t, "")
	openAt(t, j, "a")
	_, changes := ledgerOf("x", "y", "z")
	deliver(j, wire.Delivery{Follows: true, Changes: changes, Mark: wire.Mark{Fed: 1}})
	deliver(j, wire.Delivery{Seq: 1, Follows: true, Changes: finishing(changes[1].Root), Mark: wire.Mark{Fed: 1, Leaves: 1}})

	unanswered := connect(t, j, "b")
	greeting, step := openAt(t, j, "a")
	if unanswered.Open.Epoch != 1 || greeting.Open.Epoch != 2 {
		t.Errorf("the two tries had the epochs %d and %d", unanswered.Open.Epoch, greeting.Open.Epoch)
	}
	if carried(greeting) != "x z" || greeting.Open.Received != 1 || greeting.Open.Carry.Leaves != 1 || !step.Moved {
		t.Errorf("the job moved with %q, %+v and %+v", carried(greeting), greeting.Open, step)
	}
	again, step := openAt(t, j, "a")
	if again.Open.Epoch != 2 || again.Open.Carry != nil || step.Moved {
		t.Errorf("back at its new home, the job opens with %+v", again.Open)
	}
}

func TestAJobThatNoBrokerHasOpenedStartsAnywhere(t *testing.T) {
	j := newJob(t, "", []byte("x"))
	connect(t, j, "a")
	greeting := connect(t, j, "b")
	if greeting.Open.Resume || greeting.Open.Carry != nil || greeting.Feed == nil {
		t.Errorf("the second try is %+v", greeting)
	}
}

func TestALostJobIsCarriedBackOnce(t *testing.T) {
	j := newJob(t, "")
	openAt(t, j, "a")
	connect(t, j, "a")
	first := j.Hear(lost)
	if !first.Reconnect || first.Err != nil {
		t.Fatalf("the first refusal gave %+v", first)
	}
	open := connect(t, j, "a").Open
	if open.Carry == nil || open.Epoch != 1 {
		t.Errorf("the job opens with %+v", open)
	}
	second := j.Hear(lost)
	if second.Reconnect || !wire.RefusedFor(second.Err, wire.ReasonLost) {
		t.Errorf("the second refusal gave %+v", second)
	}
}

func TestAJobWithoutAMirrorWaitsForItsHome(t *testing.T) {
	for name, d := range map[string]wire.Delivery{
		"results without their changes": {Seq: 1},
		"a home with outputs":           {Follows: true, Mark: wire.Mark{Stays: true}},
		"a change that doesn't fit":     {Follows: true, Changes: finishing(&lease.Node{})},
		"a damaged snapshot":            {Page: &wire.Page{Nodes: []lease.Node{{State: lease.Open, Parts: 2}}, Last: true}},
	} {
		j := newJob(t, "")
		openAt(t, j, "a")
		deliver(j, d)
		connect(t, j, "a")
		step := j.Hear(lost)
		_, err := j.Connect("b")
		if j.CanMove() || step.Err == nil || !errors.Is(err, ErrStranded) {
			t.Errorf("after %s, a refusal gave %+v, and another broker %v", name, step, err)
		}
	}
}

func TestAWholeSnapshotRestoresTheMirror(t *testing.T) {
	j := newJob(t, "")
	openAt(t, j, "a")
	deliver(j, wire.Delivery{Seq: 1})
	home, _ := ledgerOf("x", "y")
	nodes := home.Snapshot()

	deliver(j, wire.Delivery{Page: &wire.Page{Nodes: nodes[:1]}})
	openAt(t, j, "a") // the stream broke, so the home begins again
	deliver(j, wire.Delivery{Page: &wire.Page{Nodes: nodes[:1]}})
	if j.CanMove() {
		t.Error("half a snapshot counts as a mirror")
	}
	deliver(j, wire.Delivery{Page: &wire.Page{Nodes: nodes[1:], Last: true}})
	work := carried(connect(t, j, "b"))
	if work != "x y" {
		t.Errorf("the job moved with %q", work)
	}
}

func TestAChangedNamedJobIsToldWhatToDo(t *testing.T) {
	j := newJob(t, "sweep")
	connect(t, j, "a")
	err := j.Hear(wire.ToClient{Refusal: &wire.Refusal{Reason: wire.ReasonChanged}}).Err
	if !wire.RefusedFor(err, wire.ReasonChanged) || !strings.Contains(err.Error(), "javelin cancel sweep") {
		t.Errorf("the error is %v", err)
	}
}

func TestWhichJobsAreForgotten(t *testing.T) {
	moved := func(j *Job) {
		deliver(j, wire.Delivery{Seq: 1, Follows: true})
		openAt(t, j, "b")
	}
	failed := func(j *Job) { deliver(j, wire.Delivery{Seq: 1, End: &wire.End{Fatal: &lease.Failure{}}}) }
	for title, c := range map[string]struct {
		name    string
		history func(*Job)
		want    []Parting
	}{
		"unnamed":              {"", func(*Job) {}, []Parting{Finished, Cancelled, Interrupted, Failed, Hopeless}},
		"named":                {"n", func(*Job) {}, []Parting{Cancelled, Hopeless}},
		"moved before results": {"n", func(j *Job) { openAt(t, j, "b") }, []Parting{Cancelled, Hopeless}},
		"moved after results":  {"n", moved, []Parting{Cancelled, Interrupted, Hopeless}},
		"ended in a failure":   {"n", failed, []Parting{Finished, Cancelled, Hopeless}},
	} {
		j := newJob(t, c.name)
		openAt(t, j, "a")
		c.history(j)
		for why := Finished; why <= Hopeless; why++ {
			if farewell := j.Farewell(why); (farewell != nil) != slices.Contains(c.want, why) {
				t.Errorf("%s: Farewell(%d) is %v", title, why, farewell)
			}
		}
	}
}

func TestComparisons(t *testing.T) {
	ignoringCase := func(a, b []byte, areOutputs bool) bool {
		if string(b) == "odd" {
			panic("unexpected")
		}
		return areOutputs && strings.EqualFold(string(a), string(b))
	}
	split := func(words string) (parts [][]byte) {
		for word := range strings.FieldsSeq(words) {
			parts = append(parts, []byte(word))
		}
		return parts
	}
	for _, c := range []struct {
		a, b, panicked string
		same           bool
	}{
		{a: "out piece", b: "OUT piece", same: true},
		{a: "out piece", b: "out PIECE"},
		{a: "out piece", b: "out"},
		{a: "out", b: "odd", panicked: "unexpected"},
	} {
		j := New(Config{Equal: ignoringCase})
		step := j.Hear(wire.ToClient{Comparison: &verify.Comparison{ID: 5, A: split(c.a), B: split(c.b)}})
		want := []wire.FromClient{{Compared: 5, Equal: c.same}}
		if !slices.Equal(step.Replies, want) || step.EqualPanic != c.panicked {
			t.Errorf("%q and %q gave %+v", c.a, c.b, step)
		}
	}
}

func TestAnUnansweredOpenIsOutbidAtTheNextBroker(t *testing.T) {
	j := newJob(t, "")
	var epochs []uint32
	for _, broker := range []string{"a", "a", "b", "a"} {
		epochs = append(epochs, connect(t, j, broker).Open.Epoch)
	}
	if !slices.Equal(epochs, []uint32{0, 0, 1, 2}) {
		t.Errorf("the epochs are %v", epochs)
	}
}
