package dispatch

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/javelin/javelin/internal/jobkind"
	"github.com/javelin/javelin/internal/protocol/wire"
)

// ranksOf is a job each of whose ranks fills a slot of oneSlot's.
func ranksOf(id wire.JobID, ranks int) wire.Open {
	open := named(id)
	open.Spec.Job.Ranks = ranks
	open.Spec.Memory = oneSlot().Memory
	return open
}

func rigWithHosts(t *testing.T, hosts int) *rig {
	r := newRig(t)
	for i := range hosts {
		r.addHost(fmt.Sprint(i), oneSlot())
	}
	return r
}

// loan is the link by which one rig lends its hosts to another.
type loan struct {
	home, lending *rig
	lender        *Lender
	parent        *Parent
	up            inbox[wire.FromHost]
	down          inbox[wire.ToHost]
}

func lend(lending, home *rig) *loan {
	l := &loan{home: home, lending: lending}
	l.lender, _ = home.AddLender("other", "other", lending.LenderHello("other"), &l.down)
	l.parent = lending.AddParent("other", &l.up)
	return l
}

// carry passes on the messages that wait, and gives the lending broker the guests that it asks for.
func (l *loan) carry() {
	for _, msg := range l.down.take() {
		l.parent.Hear(msg)
	}
	for _, fetch := range l.lending.Flush().Fetches {
		l.lending.Fetched(fetch, nil)
	}
	for _, msg := range l.up.take() {
		l.home.must(l.lender.Hear(jobkind.Message{FromHost: msg}))
	}
}

// primaries are two brokers with two one-slot hosts each, which they lend to each other.
type primaries struct {
	east, west *rig
	loans      []*loan
}

func newPrimaries(t *testing.T) *primaries {
	p := &primaries{east: rigWithHosts(t, 2), west: rigWithHosts(t, 2)}
	p.loans = []*loan{lend(p.east, p.west), lend(p.west, p.east)}
	p.settle()
	return p
}

func (p *primaries) settle() {
	for range 5 {
		for _, l := range p.loans {
			l.home.pass(time.Second)
			l.carry()
		}
	}
}

// expectAllSlots requires that a job has the whole network, and keeps it.
func (p *primaries) expectAllSlots(t *testing.T, id wire.JobID) {
	t.Helper()
	for range 3 {
		p.settle()
		if slots := p.east.byID[id].placed.Slots() + p.west.byID[id].placed.Slots(); slots != 4 {
			t.Fatalf("the job %s has %d of the 4 slots", id, slots)
		}
	}
}

func TestOfJobsOfRanksThatStartTogetherOnTwoBrokersOneGetsAllSlots(t *testing.T) {
	p := newPrimaries(t)
	p.east.start("ada", ranksOf("a", 4), 4)
	p.west.start("bob", ranksOf("b", 4), 4)
	p.expectAllSlots(t, "a")
}

func TestAJobOfRanksWaitsForAnEarlierOneOfAnotherBroker(t *testing.T) {
	p := newPrimaries(t)
	p.west.start("bob", ranksOf("b", 4), 4)
	p.settle()
	p.east.start("ada", ranksOf("a", 4), 4)
	p.expectAllSlots(t, "b")
}

func TestUnattendedJobsOfRanksDontShareTheSlots(t *testing.T) {
	p := newPrimaries(t)
	a := p.east.start("ada", ranksOf("a", 4), 4)
	b := p.west.start("bob", ranksOf("b", 4), 4)
	a.hangUp()
	b.hangUp()
	p.expectAllSlots(t, "a")
}

func TestAJobOfRanksThatCantFitHoldsUpNoOther(t *testing.T) {
	p := newPrimaries(t)
	p.east.start("ada", ranksOf("a", 5), 5)
	p.settle()
	p.west.start("bob", ranksOf("b", 4), 4)
	p.expectAllSlots(t, "b")
	if reason := p.east.statusOf("a").Reason; !strings.Contains(reason, "the whole network lacks room") {
		t.Errorf("the job that can't fit waits because %q", reason)
	}

	p.east.addHost("new", oneSlot())
	p.settle()
	if slots := p.west.byID["b"].placed.Slots(); slots != 2 {
		t.Errorf("once the first job could fit, the running one kept %d of its broker's 2 slots", slots)
	}
}
