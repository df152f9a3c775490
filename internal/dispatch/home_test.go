package dispatch

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/javelin/javelin/internal/home"
	"github.com/javelin/javelin/internal/protocol/wire"
)

// These tests are of package home, as a dispatcher uses it.

func isAck(msg wire.ToHost) bool { return msg.Order != nil && msg.Order.Ack != 0 }

func TestNothingIsToldBeforeItIsOnDisk(t *testing.T) {
	r := newRig(t)
	host := r.addHost("host", oneSlot())
	stream := r.start("ada", named("job"), 2)
	host.finishLeaf("job", "a")
	if outputs, _ := stream.results(); outputs != "" || slices.ContainsFunc(host.take(), isAck) {
		t.Fatal("a result that a crash would lose was delivered or acknowledged")
	}
	r.save()
	if outputs, _ := stream.results(); outputs != "a" || !slices.ContainsFunc(host.take(), isAck) {
		t.Errorf("after the save the client has %q", outputs)
	}
}

func TestAShortUnnamedJobNeverMeetsTheDisk(t *testing.T) {
	r := newRig(t)
	host := r.addHost("host", oneSlot())
	stream := r.start("ada", each("job"), 1)
	host.finishLeaf("job", "a")
	outputs, _ := stream.results()
	_ = r.FromClient(stream.Job, stream, wire.FromClient{Close: true}) // which ends the stream
	if outputs != "a" || r.Home().Cut() != nil {
		t.Errorf("the client has %q, or the job was to be stored", outputs)
	}
}

func TestAClientIsLetBackOnlyOnceTheNewLifeIsStored(t *testing.T) {
	r := newRig(t)
	first := r.start("ada", each("job"), 1)
	r.pass(time.Second)
	r.disk.Capacity = r.disk.Used()
	r.restart()
	r.save()
	if wait := r.open("ada", "run", first.resuming(0)).Wait; !strings.Contains(wait, "disk is full") {
		t.Fatalf("the client is told %q", wait)
	}
	r.disk.Capacity = 0
	r.pass(time.Second)
	if again := r.open("ada", "run", first.resuming(0)); again.Job == nil || again.Opened.Epoch == first.Opened.Epoch {
		t.Errorf("got %+v", again.Greeting)
	}
}

func TestAClientThatMissedManyRestartsStillResumes(t *testing.T) {
	r := newRig(t)
	stream := r.start("ada", each("job"), 2)
	r.addHost("host", oneSlot()).finishLeaf("job", "a")
	r.save()
	_, received := stream.results()
	for range 2 * wire.MaxLives {
		r.restart()
		r.save()
	}
	if again := r.open("ada", "run", stream.resuming(received)); again.Job == nil || again.After != received {
		t.Errorf("got %+v", again.Greeting)
	}
}

func TestAClientIsAheadOfABackupThatLacksAFeed(t *testing.T) {
	r := newRig(t)
	stream := r.open("ada", "run", each("job"))
	stream.feed(1, 1, false)
	r.save()
	backup := r.disk.Copy()
	stream.feed(2, 1, true)
	r.save()
	_, received := stream.results()

	r.disk = backup
	r.restart()
	r.save()
	resume := stream.resuming(received)
	if again := r.open("ada", "run", resume); !again.refusedFor(wire.ReasonLost) || r.Home().Job("job") == nil {
		t.Errorf("got %+v, or the job was removed", again.Greeting)
	}
	resume.Rewinds = true
	if rewind := r.open("ada", "run", resume).Opened.Rewind; rewind == nil || rewind.Fed != 1 {
		t.Errorf("a client that can go back is told %+v", rewind)
	}
}

func TestAnOustedRunStaysOutAfterARestart(t *testing.T) {
	r := newRig(t)
	first := r.start("ada", named("job"), 1)
	r.save()
	rerun := named("job")
	rerun.ID = "another"
	second := r.open("ada", "second", rerun)
	r.save()
	r.restart()
	r.save()
	if !first.closed || !r.open("ada", "run", first.resuming(0)).refusedFor("attached") {
		t.Error("the first run can go on")
	}
	if again := r.open("ada", "second", second.resuming(0)); again.Job == nil {
		t.Errorf("the second run got %v", again.Refusal)
	}
}

func (r *rig) cancel(id wire.JobID, by string) (answers *[]*wire.Refusal) {
	answers = new([]*wire.Refusal)
	r.Home().Cancel(id, by, false, func(refusal *wire.Refusal) { *answers = append(*answers, refusal) })
	return answers
}

func TestACancelIsConfirmedOnlyWhenItIsOnDisk(t *testing.T) {
	r := newRig(t)
	stream := r.start("ada", named("job"), 1)
	r.save()
	if answers := *r.cancel("job", "bob"); len(answers) != 1 || answers[0] == nil {
		t.Fatalf("another client's cancel got %v", answers)
	}
	answers := r.cancel("job", "ada")
	if len(*answers) > 0 || !stream.closed {
		t.Fatalf("before the save the cancel got %v, or the job's client still waits", *answers)
	}
	r.save()
	r.restart()
	if !slices.Equal(*answers, []*wire.Refusal{nil}) || !r.open("ada", "run", stream.resuming(0)).refusedFor(home.Cancelled) {
		t.Errorf("the cancel got %v, or the job came back", *answers)
	}
	r.pass(keep + time.Second)
	if r.disk.Used() != 0 {
		t.Errorf("%d bytes are left on the disk", r.disk.Used())
	}
}

func TestAFullQuotaOfKeptJobsIsFreedByCancelling(t *testing.T) {
	const quota = 5000
	r := newRig(t)
	r.quota.Jobs = 10
	r.restart()
	for i := range quota {
		r.start("ada", named(wire.JobID(fmt.Sprint(i))), 0).hangUp()
	}
	r.save()
	if !r.open("ada", "run", each("more")).refusedFor("quota") {
		t.Fatal("a job was taken beyond the quota")
	}
	for i := range quota {
		r.cancel(wire.JobID(fmt.Sprint(i)), "ada")
	}
	r.save()
	r.restart()
	r.start("ada", each("more"), 1)
}

func TestAJobThatOutgrowsTheDiskQuotaFailsAlone(t *testing.T) {
	r := newRig(t)
	r.quota.Disk = 100
	r.restart()
	host := r.addHost("host", wire.HostHello{Slots: 2, Class: linux})
	r.start("ada", named("growing"), 2)
	r.start("ada", named("still"), 2)
	host.finishLeaf("growing", strings.Repeat("x", 60))
	if growing := r.Home().Growing(); !slices.Equal(growing, []string{"ada"}) {
		t.Fatalf("those of %v are growing", growing)
	}
	r.Home().HoldToQuota(map[string]int64{"ada": 50})
	r.save()
	if r.statusOf("growing").State != home.Failed || r.statusOf("still").Ended() {
		t.Errorf("got %+v and %+v", r.statusOf("growing"), r.statusOf("still"))
	}
}

func TestJobsOutlastTheirClientsByTheGraceOrTheKeep(t *testing.T) {
	r := newRig(t)
	r.start("ada", each("unnamed"), 1).hangUp()
	r.start("ada", named("named"), 1).hangUp()
	r.start("ada", each("attached"), 1)
	r.save()
	for _, step := range []struct {
		wait time.Duration
		left int
	}{{grace, 3}, {time.Second, 2}, {keep - grace - 2*time.Second, 2}, {2 * time.Second, 1}} {
		r.pass(step.wait)
		if r.Home().Len() != step.left {
			t.Fatalf("after %v there are %d jobs", r.time, r.Home().Len())
		}
	}
}

func TestAnUnnamedProgramsOutputsLastForTheGrace(t *testing.T) {
	r := newRig(t)
	r.pass(home.ReservedFor)
	holders := []string{"unnamed", home.InputsOf("unnamed"), "named"}
	releaseUnnamed, releaseNamed := r.Home().Claim("unnamed", false), r.Home().Claim("named", true)
	if unclaimed := r.Home().Unclaimed(holders); len(unclaimed) > 0 {
		t.Fatalf("%v go while their clients are connected", unclaimed)
	}
	releaseUnnamed()
	releaseNamed()
	r.pass(grace - time.Second)
	if unclaimed := r.Home().Unclaimed(holders); !slices.Equal(unclaimed, holders[1:]) {
		t.Errorf("within the grace %v go", unclaimed)
	}
	r.pass(time.Second)
	if unclaimed := r.Home().Unclaimed(holders[:1]); len(unclaimed) != 1 {
		t.Error("the outputs outlast the grace")
	}
}

func TestAClientIsToldWhyItsFinishedJobWaitsForTheDisk(t *testing.T) {
	r := newRig(t)
	host := r.addHost("host", oneSlot())
	stream := r.start("ada", named("job"), 1)
	r.save()
	r.disk.Capacity = r.disk.Used()
	host.finishLeaf("job", strings.Repeat("x", 1000))
	r.save()
	stream.take()
	r.pass(time.Second)
	saysWhy := func(msg wire.ToClient) bool {
		return msg.Progress != nil && msg.Progress.Leaves == 1 && strings.Contains(msg.Progress.Waiting, "disk is full")
	}
	if !slices.ContainsFunc(stream.take(), saysWhy) {
		t.Error("the client waits with no reason given")
	}
}
