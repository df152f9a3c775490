package dispatch

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/javelin/javelin/internal/jobkind"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/mail"
	"github.com/javelin/javelin/internal/protocol/wire"
)

func (r *rig) addHostAt(name, site string) *fakeHost {
	hello := oneSlot()
	hello.Peers = &wire.PeerOffer{Addresses: []string{"10.0.0.1:1"}, Site: site}
	return r.addHost(name, hello)
}

// toldCircle returns the IDs in the last circle that the host has been told of since the last call, or "untold".
func (h *fakeHost) toldCircle() string {
	told := "untold"
	for _, msg := range h.take() {
		if msg.Circle == nil {
			continue
		}
		var ids []string
		for _, card := range msg.Circle.Cards {
			ids = append(ids, card.ID)
		}
		slices.Sort(ids)
		told = strings.Join(ids, " ")
	}
	return told
}

func TestHostsOfOneSiteAreIntroducedWhileTheyShareAJobWithData(t *testing.T) {
	r := newRig(t)
	hosts := []*fakeHost{
		r.addHostAt("a", "lab"), r.addHostAt("b", "lab"), r.addHostAt("c", "lab"), r.addHostAt("far", "home"), r.addHost("off", oneSlot()),
	}
	expect := func(when string, want ...string) {
		t.Helper()
		r.Flush()
		for i, h := range hosts {
			if got := h.toldCircle(); got != want[i] {
				t.Errorf("%s, %s was told %q, and not %q", when, h.info.ID, got, want[i])
			}
		}
	}
	r.start("ada", each("job"), 100)
	r.pass(TickEvery)
	expect("before any data", "untold", "untold", "untold", "untold", "untold")
	r.RouteData(hosts[0].Host, "job")
	expect("at the first chunk", "a b c", "a b c", "a b c", "far", "untold")
	hosts[2].Leave()
	hosts[2].take()
	expect("when c had gone", "a b", "a b", "untold", "untold", "untold")
	hosts[1].send(wire.FromHost{Pause: wire.PausedByHand})
	expect("when b had paused", "a", "", "untold", "untold", "untold")
}

func TestALargeSiteIsCutIntoCircles(t *testing.T) {
	r := newRig(t)
	var hosts []*fakeHost
	for i := range 10 * limit.Circle {
		hosts = append(hosts, r.addHostAt(fmt.Sprint(i), "lab"))
	}
	r.start("ada", each("job"), 1000)
	r.pass(TickEvery)
	r.RouteData(hosts[0].Host, "job")
	r.Flush()
	countTold := func() map[string]int {
		told := map[string]int{}
		for _, h := range hosts {
			told[h.toldCircle()]++
		}
		return told
	}
	if told := countTold(); len(told) != 10 || told["untold"] > 0 {
		t.Fatalf("the circles are %v", told)
	}
	hosts[0].Leave()
	hosts[0] = r.addHostAt("new", "lab")
	r.pass(TickEvery)
	if told := countTold(); len(told) != 2 || told["untold"] != 9*limit.Circle {
		t.Errorf("when one host replaced another, they were told %v", told)
	}
}

func TestAHostsBrokerWritesItsCard(t *testing.T) {
	r := newRig(t)
	hosts := []*fakeHost{r.addHostAt("a", "lab"), r.addHost("off", oneSlot())}
	r.start("ada", each("job"), 100)
	r.pass(TickEvery)
	for i, want := range []string{"&{a [10.0.0.1:1]}", "<nil>"} {
		open := &mail.Open{Card: &mail.Card{ID: "forged"}}
		_ = hosts[i].Hear(jobkind.Message{FromHost: wire.FromHost{Job: "job", Mail: &mail.Mail{Open: open}}}) // the job has no ranks
		if got := fmt.Sprint(open.Card); got != want {
			t.Errorf("got the card %s, want %s", got, want)
		}
	}
}

func TestRanksGetOneSitesHostsBeforeAnyOtherMayJoin(t *testing.T) {
	r := newRig(t)
	for _, name := range []string{"home1", "lab1", "home2", "lab2", "lab3", "lab4"} {
		r.addHostAt(name, name[:len(name)-1])
	}
	open := each("a")
	open.Spec.Job.Ranks = 3
	open.Leaves = 3
	r.start("ada", open, 3)
	r.pass(favouritesLead - time.Second)
	var names []string
	for _, h := range r.byID["a"].hosts.Keys() {
		names = append(names, h.info.Name)
	}
	if got := strings.Join(names, " "); got != "lab1 lab2 lab3" {
		t.Errorf("the ranks got %s", got)
	}
	r.pass(2 * time.Second)
	if slots := r.byID["a"].placed.Slots(); slots != 6 {
		t.Errorf("when those had taken no seats, the job had %d of 6 slots", slots)
	}
}
