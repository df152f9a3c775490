package schedule_test

import (
	"slices"
	"testing"

	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/spec"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/slot/guest"
)

// search is the Start of a job with two bounds, which both begin at 100.
func search(scores ...lease.Offer) wire.Start {
	bounds := spec.Resources{{Name: "a", Kind: spec.Bound, Score: 100}, {Name: "b", Kind: spec.Bound, Score: 100}}
	return wire.Start{Spec: wire.Spec{Job: spec.Job{Resources: bounds}}, Scores: scores}
}

func score(bound int, score float64) lease.Offer { return lease.Offer{Bound: bound, Score: score} }

func TestAJobStartsAfreshOnlyIfItsHomeHasLostAScore(t *testing.T) {
	for name, test := range map[string]struct {
		atHome []lease.Offer
		afresh bool
	}{
		"the same":                  {atHome: []lease.Offer{score(0, 50), score(1, 60)}},
		"the same in another order": {atHome: []lease.Offer{score(1, 60), score(0, 50)}},
		"better":                    {atHome: []lease.Offer{score(0, 40), score(1, 60)}},
		"worse":                     {atHome: []lease.Offer{score(0, 50), score(1, 61)}, afresh: true},
		"one better and one worse":  {atHome: []lease.Offer{score(0, 51), score(1, 10)}, afresh: true},
		"one missing":               {atHome: []lease.Offer{score(0, 50)}, afresh: true},
		"none":                      {afresh: true},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, 1)
			_, piece := r.startBusy("job", search(score(0, 50)))
			r.obey(wire.ToHost{Job: "job", Scores: []lease.Offer{score(1, 60)}})
			before := r.jobs["job"]

			r.reconnect()
			r.offer("job", search(test.atHome...), "ada", 1)

			equal(t, "started afresh", r.jobs["job"] != before, test.afresh)
			equal(t, "claims its piece", slices.Contains(r.lastStatus("job").Held, piece), !test.afresh)
		})
	}
}

func TestNothingThatALostScorePrunedReachesTheHome(t *testing.T) {
	r := newRig(t, 2)
	slots := r.startIdle("job", search(score(0, 50)), 2)
	r.grant("job")
	r.grant("job")
	r.disconnect()
	r.finish(slots[0]) // its report waits for the next link
	r.connect()
	r.sent = nil

	r.offer("job", search(score(0, 70)), "ada", 2)
	r.finish(slots[1]) // it hasn't heard yet
	equal(t, "updates", len(r.updates()), 0)

	// Both guests are told of the job anew, which makes them forget its scores.
	r.grant("job")
	r.grant("job")
	for _, slot := range slots {
		reply := r.replies[slot]
		if reply.Job == nil || len(reply.Scores) != 1 || reply.Scores[0].Score != 70 {
			t.Errorf("%s is told %+v, want the job and the home's score", slot.Name, reply)
		}
	}
}

func TestAnOfferThatTheHomeHasNotSettledIsSentAgainAndCostsNoWork(t *testing.T) {
	r := newRig(t, 1)
	slot, piece := r.startBusy("job", search(score(0, 50)))
	r.request(slot, guest.Aside{Offer: &lease.Offer{Score: 30, Answer: []byte("tour")}})
	r.finish(slot)

	r.reconnect()
	r.offer("job", search(score(0, 50)), "ada", 1)

	offer := r.sent[0].Offer
	if offer == nil || offer.Score != 30 || string(offer.Answer) != "tour" {
		t.Fatalf("the first message is %+v, want the offer with its answer", r.sent[0])
	}
	equal(t, "leaves", r.onlyUpdate(piece).Yield.Leaves, 1)
}

func TestAJobThatStartsAfreshFromABareStartKeepsItsGuestAndAllotment(t *testing.T) {
	r := newRig(t, 1)
	slot, _ := r.startBusy("job", search(score(0, 50)))

	r.obey(wire.ToHost{Job: "job", Start: new(search())})

	r.wantSlots("job", 1, 0)
	equal(t, "guest", r.jobs["job"].Guest.Hash, guestBy("ada").Hash)
	r.poll(slot)
	r.wantHolder(r.grant("job"), slot)
}

func TestHelloGivesTheUsualMemoryAndPromisesToCheckScores(t *testing.T) {
	hello := newRig(t, 1).Hello()
	equal(t, "usual memory", hello.UsualMemory, gib)
	equal(t, "most memory", hello.Memory, 4*gib)
	equal(t, "checks scores", hello.ChecksScores, true)
}
