package tab

import (
	"testing"

	"github.com/javelin/javelin/host"
)

func TestAPageComputesOnlyWhileItHasWork(t *testing.T) {
	const broker = "broker:7400"
	allotted, busy := []host.Job{{Slots: 2}}, []host.Job{{Slots: 1}, {Slots: 1, Busy: 1}}
	oneLeaf := host.Contributions{"ada": {Leaves: 1}}
	var shown status
	for _, step := range []struct {
		when       string
		host       host.Status
		isStarting bool
		want       activity
	}{
		{"it has yet to join", host.Status{Trouble: stillConnecting}, false, connecting},
		{"it is refused", host.Status{Trouble: "it is full"}, false, shutOut},
		{"there is no job", host.Status{Broker: broker}, false, idle},
		{"its program is on its way", host.Status{Broker: broker, Jobs: allotted}, true, starting},
		{"its slots have no piece", host.Status{Broker: broker, Jobs: allotted}, false, waiting},
		{"one job runs and another starts", host.Status{Broker: broker, Jobs: busy}, true, computing},
		{"it is between two pieces", host.Status{Broker: broker, Jobs: allotted, Contributed: oneLeaf}, false, computing},
		{"no piece has followed", host.Status{Broker: broker, Jobs: allotted, Contributed: oneLeaf}, false, waiting},
		{"it can't run its job", host.Status{Broker: broker, Trouble: "it can't run x"}, false, unfit},
		{"the job has just ended", host.Status{Broker: broker, Contributed: oneLeaf}, false, idle},
	} {
		shown = shown.next(step.host, step.isStarting)
		if shown.Activity != step.want {
			t.Errorf("when %s, it is %q; want %q", step.when, shown.Activity, step.want)
		}
	}
}
