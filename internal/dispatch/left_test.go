package dispatch

import (
	"bytes"
	"testing"
	"time"

	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/wire"
)

// These tests are of named jobs that their programs have left, and of what can be read of them.

// leftJob is one of two leaves, whose program has had the first result and then left its loop.
func (r *rig) leftJob(host *fakeHost) {
	stream := r.start("ada", named("job"), 2)
	host.finishLeaf("job", "a")
	r.save()
	_ = r.FromClient(stream.Job, stream, wire.FromClient{Close: true}) // which ends the stream
	stream.client.Leave()
	r.save()
}

// read returns a name's kept outputs and printed text, and whether its earliest text is lost.
func (r *rig) read(id wire.JobID) (outputs string, printed []byte, isTextLost bool) {
	r.t.Helper()
	read := &wire.Read{Job: id, Deliveries: true, Printed: true}
	readings, refusal := r.Home().Readings(read, "ada", false)
	if refusal != nil {
		r.t.Fatal(refusal)
	}
	for _, reading := range readings {
		isTextLost = isTextLost || reading.Head.TextLost
		r.must(reading.Send(r.disk, read, func(k *wire.Kept) error {
			if k.Delivery != nil {
				outputs += string(k.Delivery.Outputs)
			}
			for _, text := range k.Printed {
				printed = append(printed, text.Text...)
			}
			return nil
		}))
	}
	return outputs, printed, isTextLost
}

func rerun(code string) wire.Open {
	open := named("job")
	open.ID = "rerun"
	open.Name.Code = code
	return open
}

func TestALeftJobComputesNothingUntilItsProgramIsBack(t *testing.T) {
	r := newRig(t)
	r.leftJob(r.addHost("host", oneSlot()))
	r.restart()
	r.save()
	host := r.addHost("host", oneSlot())
	r.pass(wire.StickFor + time.Second)
	if got := r.statusOf("job"); len(host.take()) > 0 || got.State != "stopped" || got.Leaves != 1 {
		t.Fatalf("a host has heard of the job, or it is %+v", got)
	}

	r.open("ada", "second", rerun(""))
	r.pass(time.Second)
	host.finishLeaf("job", "b")
	r.save()
	if outputs, _, _ := r.read("job"); outputs != "ab" || r.statusOf("job").State != "done" {
		t.Errorf("it has %q, and is %+v", outputs, r.statusOf("job"))
	}
}

func TestOtherWorkUnderALeftJobsNameLosesNoneOfItsResults(t *testing.T) {
	r := newRig(t)
	host := r.addHost("host", oneSlot())
	r.leftJob(host)
	other := r.start("ada", rerun("edited"), 1)
	host.finishLeaf("rerun", "x")
	r.save()
	other.hangUp()
	r.restart()
	if outputs, _, _ := r.read("rerun"); outputs != "ax" || other.Opened.Changed == "" {
		t.Errorf("the name has %q, after %+v", outputs, other.Opened)
	}

	r.pass(keep + time.Minute)
	if r.disk.Used() != 0 {
		t.Errorf("%d bytes outlast the name", r.disk.Used())
	}
}

func TestOnlyItsOwnerOrTheOperatorReadsAJob(t *testing.T) {
	r := newRig(t)
	r.leftJob(r.addHost("host", oneSlot()))
	read := &wire.Read{Job: "job", Deliveries: true}
	if readings, refusal := r.Home().Readings(read, "bob", false); refusal == nil || len(readings) > 0 {
		t.Error("another client can read it")
	}
	if _, refusal := r.Home().Readings(read, "operator", true); refusal != nil {
		t.Error(refusal)
	}
}

func TestTheLatestPrintedTextIsKeptWithinItsBound(t *testing.T) {
	r := newRig(t)
	job := r.start("ada", named("job"), 1).Job
	const step, steps = 1 << 20, 40
	for i := range byte(steps) {
		job.KeepText(wire.Printed{Text: bytes.Repeat([]byte{i}, step)})
		r.pass(time.Second)
	}
	r.restart()
	_, printed, isTextLost := r.read("job")
	if len(printed) < limit.KeptText || r.disk.Used() > 2*limit.KeptText+step || printed[len(printed)-1] != steps-1 || !isTextLost {
		t.Errorf("%d bytes are kept in %d, and some lost: %v", len(printed), r.disk.Used(), isTextLost)
	}
}
