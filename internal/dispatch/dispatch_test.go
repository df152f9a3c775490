package dispatch

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/javelin/javelin/internal/home"
	"github.com/javelin/javelin/internal/protocol/membership"
	"github.com/javelin/javelin/internal/protocol/spec"
	"github.com/javelin/javelin/internal/protocol/wire"
)

func isEnd(msg wire.ToHost) bool { return msg.End }

func TestAWaitingJobIsToldWhy(t *testing.T) {
	for want, hosts := range map[string][]wire.HostHello{
		"no hosts are connected": nil,
		"--allow NAME,ada":       {{Slots: 1, Class: linux, Memory: 4 << 30, Allow: []string{"bob"}}},
		"hosts offer at most":    {oneSlot()},
		"built for wasip1/wasm":  {oneSlot(), {Slots: 1, Class: "wasip1/wasm", Memory: 4 << 30}},
		"other jobs have all":    {{Slots: 1, Class: linux, Memory: 4 << 30}},
	} {
		r := newRig(t)
		for i, hello := range hosts {
			r.addHost(fmt.Sprint(i), hello)
		}
		r.start("bob", each("earlier"), 1)
		large := each("large")
		large.Spec.Memory = 2 << 30
		r.start("ada", large, 1)
		if status := r.statusOf("large"); status.State != "waiting" || !strings.Contains(status.Reason, want) {
			t.Errorf("the job is %s, and %q lacks %q", status.State, status.Reason, want)
		}
	}
}

func TestAJobChoosesItsPlatformAgainUntilItHasGivenOutWork(t *testing.T) {
	r := newRig(t)
	first := r.addHost("first", wire.HostHello{Slots: 1, Class: linux + " fma"})
	open := each("job")
	open.Spec.OneClass = true
	r.start("ada", open, 2)
	first.Leave()
	second := r.addHost("second", oneSlot())
	second.finishLeaf("job", "a")

	second.Leave()
	r.addHost("first", wire.HostHello{Slots: 1, Class: linux + " fma"})
	if reason := r.statusOf("job").Reason; !strings.Contains(reason, "stays on one platform") {
		t.Errorf("the job is told %q", reason)
	}
}

func TestAnUnfitHostSitsOutForLongerEachTime(t *testing.T) {
	r := newRig(t)
	host := r.addHost("host", oneSlot())
	r.start("ada", each("job"), 1)
	for _, period := range []time.Duration{firstBench, 2 * firstBench} {
		host.send(wire.FromHost{Job: "job", Unfit: &wire.Unfit{Cause: "no room"}})
		r.pass(period - time.Second)
		if reason := r.statusOf("job").Reason; reason != "host can't run the job: no room" {
			t.Fatalf("the job is told %q", reason)
		}
		r.pass(time.Second)
		if slots := r.statusOf("job").Slots; slots != 1 {
			t.Fatalf("after %v the job has %d slots", period, slots)
		}
	}
}

func TestAProgramThatEveryHostBlamesFailsItsJob(t *testing.T) {
	r := newRig(t)
	hosts := []*fakeHost{r.addHost("a", oneSlot()), r.addHost("b", oneSlot())}
	r.start("ada", each("job"), 1)
	for i, host := range hosts {
		host.send(wire.FromHost{Job: "job", Unfit: &wire.Unfit{Cause: "exit status 1", GuestsFault: true}})
		if failed := r.statusOf("job").State == home.Failed; failed != (i == 1) {
			t.Fatalf("after %d hosts: %+v", i+1, r.statusOf("job"))
		}
	}
}

func TestOnlyAHostThatChecksScoresGoesOnWithABoundedJob(t *testing.T) {
	r := newRig(t)
	open := each("job")
	open.Spec.Job.Resources = []spec.Resource{{Name: "best", Kind: spec.Bound}}
	r.start("ada", open, 1)
	for _, checks := range []bool{true, false} {
		hello := oneSlot()
		hello.Jobs = map[wire.JobID]int{"job": 1}
		hello.ChecksScores = checks
		host := r.addHost(fmt.Sprint(checks), hello)
		if startsAfresh := slices.ContainsFunc(host.take(), isEnd); startsAfresh == checks || r.statusOf("job").Slots == 0 {
			t.Errorf("checks scores: %v, starts afresh: %v", checks, startsAfresh)
		}
	}
}

func TestRelayedJobsDontCountAgainstABrokersOwn(t *testing.T) {
	r := newRig(t)
	parent := r.AddParent("other", &inbox[wire.FromHost]{})
	for i := range home.MaxRunning {
		parent.Hear(wire.ToHost{Job: wire.JobID(fmt.Sprint("relayed", i)), Start: &wire.Start{}})
	}
	for i := range home.MaxRunning {
		r.start("ada", each(wire.JobID(fmt.Sprint("own", i))), 1)
	}
	if r.Gauges().Running != 2*home.MaxRunning || !r.open("ada", "run", each("more")).refusedFor("jobs") {
		t.Errorf("%d jobs run, or one more was taken", r.Gauges().Running)
	}
}

func TestOfTwoHomesTheHigherEpochWins(t *testing.T) {
	r := newRig(t)
	stream := r.start("ada", each("job"), 1)
	r.pass(time.Second)
	other := &inbox[wire.FromHost]{}
	parent := r.AddParent("other", other)
	parent.Hear(wire.ToHost{Job: "job", Start: &wire.Start{Owner: "bob", Epoch: 2}})
	if stream.closed {
		t.Fatal("another client's job of the same id ended this one")
	}
	parent.Hear(wire.ToHost{Job: "job", Start: &wire.Start{Owner: "ada", Epoch: 2}})
	r.save()
	if !stream.closed || r.disk.Has("job") || !r.RelaysFor("other") {
		t.Fatal("the job didn't give way to its new home")
	}
	other.take()
	parent.Hear(wire.ToHost{Job: "job", Start: &wire.Start{Owner: "ada", Epoch: 1}})
	if answers := other.take(); len(answers) != 1 || answers[0].Superseded != 2 {
		t.Errorf("an older home is told %+v", answers)
	}
}

func TestARelayedJobEndsAWhileAfterItsParentIsLost(t *testing.T) {
	r := newRig(t)
	parent := r.AddParent("other", &inbox[wire.FromHost]{})
	parent.Hear(wire.ToHost{Job: "job", Start: &wire.Start{}})
	parent.Leave()
	r.pass(orphanedAfter)
	kept := r.RelaysFor("other")
	r.pass(time.Second)
	if !kept || r.RelaysFor("other") {
		t.Errorf("kept until then: %v", kept)
	}
}

func TestARevokedClientsJobsGo(t *testing.T) {
	r := newRig(t)
	r.start("ada", named("hers"), 1)
	r.start("bob", named("his"), 1)
	r.save()
	r.Enforce(membership.Verdicts{{Member: "ada", At: 1}})
	r.save()
	if r.disk.Has("hers") || !r.disk.Has("his") {
		t.Error("the wrong jobs are left")
	}
}

func TestAMemberSeesOnlyTheLoadOfOthersJobs(t *testing.T) {
	r := newRig(t)
	r.start("ada", named("running"), 1)
	r.start("ada", named("done"), 0)
	bob := Viewer{ID: "bob"}
	status := r.Status("self", bob)
	if len(status.Jobs) != 1 || status.Jobs[0].ID+status.Jobs[0].Name+status.Jobs[0].Reason != "" {
		t.Errorf("another client sees %+v", status)
	}
	query := wire.TimelineQuery{Job: "running", Most: 1}
	if r.Timeline(query, bob) != nil || r.Timeline(query, Viewer{ID: "ada"}) == nil {
		t.Error("the timeline is shown to the wrong client")
	}
}
