package host_test

import (
	"testing"
	"time"

	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/spec"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/slot/guest"
)

const otherBrokerAddress = "127.0.0.1:7402"

func TestWorkGoesOnWhileTheBrokerRestarts(t *testing.T) {
	inFakeTime(t, func(t *testing.T, r *rig) {
		_, p, piece := r.startBusy(wire.Start{})
		r.broker.stop()
		<-time.After(3 * time.Second)
		equal(t, "the broker in the status", r.Status().Broker, "")
		p.finish()

		v := r.startBroker(brokerAddress).welcome()
		equal(t, "the job's slots in the hello", v.hello.Jobs[theJob], 1)
		r.offer(v, wire.Start{})
		equal(t, "leaves", v.expectUpdate(piece).Yield.Leaves, 1)
		equal(t, "the broker in the status", r.Status().Broker, brokerAddress)
	})
}

func TestOnlyAHostWithWorkWaitsForItsOwnBroker(t *testing.T) {
	for name, hasWork := range map[string]bool{"busy": true, "idle": false} {
		t.Run(name, func(t *testing.T) {
			inFakeTime(t, func(t *testing.T, r *rig) {
				v, _, _ := r.startBusy(wire.Start{})
				v.send(wire.ToHost{End: !hasWork})
				other := r.startBroker(otherBrokerAddress)

				r.broker.stop()
				lostAt := time.Now()
				other.welcome()
				equal(t, "waited", time.Since(lostAt) >= wire.StickFor, hasWork)
			})
		})
	}
}

func TestABrokerThatFallsSilentIsLeft(t *testing.T) {
	inFakeTime(t, func(t *testing.T, r *rig) {
		r.run()
		r.broker.welcomeAndFreeze()
		frozeAt := time.Now()
		r.broker.welcome()
		if waited := time.Since(frozeAt); waited < heartbeatTimeout || waited > 2*heartbeatTimeout {
			t.Errorf("the host came back after %v, with a timeout of %v", waited, heartbeatTimeout)
		}
	})
}

func TestAFinalRefusalEndsOnlyAHostThatHasNeverJoined(t *testing.T) {
	refusal := wire.Refusal{Reason: "version", Message: "upgrade Javelin", Final: true}
	inFakeTime(t, func(t *testing.T, r *rig) {
		r.run()
		r.broker.refuse(refusal)
		err := await(t, "the end of Run", r.stopped)
		equal(t, "Run returns the refusal", wire.RefusedFor(err, "version"), true)

		r.run()
		r.broker.welcome().hangUp()
		r.broker.refuse(refusal)
		wantText(t, "the volunteer's status", r.Status().Trouble, "upgrade Javelin")
		r.broker.welcome()
	})
}

func TestABarredHostDropsItsWorkAndKeepsAsking(t *testing.T) {
	inFakeTime(t, func(t *testing.T, r *rig) {
		v, p, _ := r.startBusy(wire.Start{})
		v.hangUp()
		r.broker.refuse(wire.Refusal{Reason: wire.ReasonBarred, Message: "it is banned", Final: true})
		p.timeToExit()
		equal(t, "jobs in the next hello", len(r.broker.welcome().hello.Jobs), 0)
	})
}

func TestAFetchThatALostLinkCutsShortIsRepeated(t *testing.T) {
	inFakeTime(t, func(t *testing.T, r *rig) {
		r.run()
		v := r.broker.welcome()
		r.offer(v, wire.Start{})
		v.serveGuest(program[:3])
		v.hangUp()

		v = r.broker.welcome()
		equal(t, "the job's slots in the hello", v.hello.Jobs[theJob], 1)
		equal(t, "trouble", r.Status().Trouble, "")
		r.offer(v, wire.Start{})
		v.serveGuest(program)
		r.nextProcess()
	})
}

func TestAJobWhoseHomeHasLostAScoreStartsAgainInANewProcess(t *testing.T) {
	search := wire.Spec{Job: spec.Job{Resources: spec.Resources{{Name: "tour", Kind: spec.Bound, Score: 100}}}}
	inFakeTime(t, func(t *testing.T, r *rig) {
		v, p, _ := r.startBusy(wire.Start{Spec: search, Scores: []lease.Offer{{Score: 50}}})
		v.hangUp()

		v = r.broker.welcome()
		r.offer(v, wire.Start{Spec: search, Scores: []lease.Offer{{Score: 70}}})
		p.timeToExit()

		fresh := r.nextProcess()
		fresh.call(guest.Call{})
		v.send(wire.ToHost{Order: &lease.Order{Grant: &lease.Node{ID: r.pieces.Next()}}})
		equal(t, "score", fresh.reply().Scores[0].Score, 70)
	})
}
