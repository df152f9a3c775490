package host_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/javelin/javelin/host"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/schedule"
	"github.com/javelin/javelin/internal/slot/guest"
	"github.com/javelin/javelin/internal/transport/identity"
)

func wantText(t *testing.T, what, got, part string) {
	t.Helper()
	if !strings.Contains(got, part) {
		t.Fatalf("%s is %q, want it to have %q", what, got, part)
	}
}

func TestAHostFetchesAGuestRunsItAndReportsItsWork(t *testing.T) {
	inFakeTime(t, func(t *testing.T, r *rig) {
		v, p, piece := r.startBusy(wire.Start{Program: "sweep", Spec: wire.Spec{Memory: 2 * gib}})
		equal(t, "usual memory", v.hello.UsualMemory, gib)
		equal(t, "checks scores", v.hello.ChecksScores, true)
		content, err := os.ReadFile(p.spec.Guest)
		check(t, err)
		equal(t, "the process's program", string(content), program)
		equal(t, "the process's memory", p.spec.Memory, 2*gib)
		equal(t, "status", r.Status().Jobs[0], host.Job{Program: "sweep", Researcher: r.researcher.ID, Slots: 1, Busy: 1})

		p.print([]byte("hello\n"))
		<-time.After(3 * time.Second)
		p.finish()

		printed := v.expect("text", func(msg wire.FromHost) bool { return msg.Printed != nil }).Printed
		equal(t, "text", string(printed.Text), "hello\n")
		equal(t, "result", string(v.expectUpdate(piece).Tree[0].Data), "result")
		equal(t, "contribution", r.Status().Contributed[r.researcher.ID], host.Contribution{Leaves: 1, Seconds: 3})
	})
}

func TestAGuestThatNoClientSignedNeverRuns(t *testing.T) {
	inFakeTime(t, func(t *testing.T, r *rig) {
		v, p, _ := r.startBusy(wire.Start{})
		v.send(wire.ToHost{End: true})
		p.timeToExit()

		// The same program is cached, and its first signature has just passed.
		unsigned := signedGuest(r.newMember(identity.Host))
		v.send(wire.ToHost{Start: &wire.Start{}, Guests: []wire.Guest{unsigned}, Allot: &wire.Allot{Slots: 1}})

		wantText(t, "the cause", v.expectUnfit().Cause, "not signed by a client")
		wantText(t, "the volunteer's status", r.Status().Trouble, "not signed by a client")
		equal(t, "processes started", len(r.started), 0)
	})
}

func TestAGuestThatArrivesDamagedNeverRuns(t *testing.T) {
	inFakeTime(t, func(t *testing.T, r *rig) {
		r.run()
		v := r.broker.welcome()
		r.offer(v, wire.Start{})
		v.serveGuest(strings.ToUpper(program))

		wantText(t, "the cause", v.expectUnfit().Cause, "fetching the program")
		equal(t, "processes started", len(r.started), 0)
	})
}

func TestACrashIsReportedAndItsSlotReplaced(t *testing.T) {
	inFakeTime(t, func(t *testing.T, r *rig) {
		v, p, piece := r.startBusy(wire.Start{})
		p.crash(errSegfault)

		wantText(t, "the cause", v.expectUpdate(piece).Tree[0].Trouble.Last.Cause, "signal 11")
		replacement := r.nextProcess()
		replacement.call(guest.Call{})
		r.grant(v, replacement)
	})
}

func TestAProcessThatBreaksTheProtocolIsEnded(t *testing.T) {
	inFakeTime(t, func(t *testing.T, r *rig) {
		v, p, piece := r.startBusy(wire.Start{})
		p.call(guest.Call{Tree: []lease.Node{{State: lease.Open, Parts: 2}, {State: lease.Kept}, {State: lease.Kept}}})

		equal(t, "time until the process ends", p.timeToExit(), 0)
		wantText(t, "the cause", v.expectUpdate(piece).Tree[0].Trouble.Last.Cause, "kept two pieces")
	})
}

func TestTheClockKillsALeafThatRunsOver(t *testing.T) {
	inFakeTime(t, func(t *testing.T, r *rig) {
		v, p, piece := r.startBusy(wire.Start{Spec: wire.Spec{LeafTimeout: 20 * time.Second}})
		equal(t, "time until the process ends", p.timeToExit().Round(time.Second), 22*time.Second)
		wantText(t, "the cause", v.expectUpdate(piece).Tree[0].Trouble.Last.Cause, "time limit")
	})
}

func TestAStoppedHostHandsBackItsWorkAndCanRunOnNewTerms(t *testing.T) {
	inFakeTime(t, func(t *testing.T, r *rig) {
		v, p, piece := r.startBusy(wire.Start{})

		r.stop()
		equal(t, "time until the process ends", p.timeToExit(), schedule.StopWithin)
		equal(t, "changes to the piece", len(v.expectUpdate(piece).Tree), 0)
		check(t, await(t, "the end of Run, though the broker doesn't hang up", r.stopped))

		r.terms.Slots = 3
		check(t, r.Adjust(t.Context(), r.terms))
		r.run()
		v = r.broker.welcome()
		equal(t, "slots", v.hello.Slots, 3)
		equal(t, "jobs", len(v.hello.Jobs), 0)
		r.offer(v, wire.Start{})
		r.nextProcess() // the guest is still cached
	})
}

func TestADrainingHostWaitsForItsLeaf(t *testing.T) {
	inFakeTime(t, func(t *testing.T, r *rig) {
		v, p, piece := r.startBusy(wire.Start{})

		drained := r.Drain()
		v.expect("word that the host is leaving", func(msg wire.FromHost) bool { return msg.Leaving })
		select {
		case <-drained:
			t.Fatal("the host is drained while its leaf runs")
		case <-time.After(10 * time.Minute):
		}

		p.finish()
		await(t, "the end of the drain", drained)
		equal(t, "leaves", v.expectUpdate(piece).Yield.Leaves, 1)
		equal(t, "jobs with slots", len(r.Status().Jobs), 0)
	})
}
