package broker_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/javelin/javelin/bns"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/storage/history"
	"github.com/javelin/javelin/internal/transport/identity"
)

// finishJob makes the broker durable, and runs a member's unnamed job until nothing but the history has it.
func (r *rig) finishJob(owner *bns.Client, beforeEnd func()) {
	r.isDurable = true
	r.restartBroker()
	c := r.connectClient(owner, "run")
	c.start(1)
	pass(3 * time.Second)
	beforeEnd()
	r.connectHost().finishLeaf("done")
	c.nextResults()
	c.send(wire.FromClient{Close: true})
	pass(time.Second)
}

func (r *rig) history(member *bns.Client, after wire.HistoryMark) *wire.History {
	r.t.Helper()
	welcome, err := r.ask(member, &wire.Hello{Status: true, History: &after})
	check(r.t, err)
	return welcome.Status.History
}

func TestAnEndedJobOutlastsARestartForItsOwnerAndTheOperatorAlone(t *testing.T) {
	inFakeTime(t, func(t *testing.T, r *rig) {
		ada, operator := r.enrol(identity.Client), r.enrol(identity.Broker)
		r.finishJob(ada, func() {})
		r.restartBroker()
		for member, maySee := range map[*bns.Client]bool{ada: true, operator: true, r.enrol(identity.Client): false, r.enrol(identity.Host): false} {
			welcome, err := r.ask(member, &wire.Hello{Detail: theJob, Timeline: &wire.TimelineQuery{Job: theJob, First: -1, Most: 9}})
			check(t, err)
			jobs := r.history(member, wire.HistoryMark{}).Jobs
			if (welcome.Detail != nil) != maySee || (welcome.Timeline != nil) != maySee || (len(jobs) == 1) != maySee {
				t.Fatalf("a %s gets %+v and %+v", member.Member.Role, welcome, jobs)
			}
		}
		job := r.history(ada, wire.HistoryMark{}).Jobs[0]
		if job.State != "done" || job.Leaves != 1 || job.Seconds != 3 || (job.EndedAt-job.BeganAt)/1000 != 3 || job.Broker != brokerAddress {
			t.Errorf("the job is %+v", job)
		}
		for member, recent := range map[*bns.Client]int{ada: 0, operator: 1} {
			if welcome, _ := r.ask(member, &wire.Hello{Status: true, Recent: true}); len(welcome.Status.Recent) != recent {
				t.Errorf("a %s gets the recent jobs %+v", member.Member.Role, welcome.Status.Recent)
			}
		}
	})
}

func TestAMarkLeavesOutTheJobsBeforeItUntilTheBrokerRestarts(t *testing.T) {
	inFakeTime(t, func(t *testing.T, r *rig) {
		ada := r.enrol(identity.Client)
		r.finishJob(ada, func() {})
		mark := r.history(ada, wire.HistoryMark{}).End
		if news := r.history(ada, mark); len(news.Jobs) != 0 || news.End != mark {
			t.Fatalf("the news is %+v", news)
		}
		r.restartBroker()
		if all := r.history(ada, mark); len(all.Jobs) != 1 || all.End.Start == mark.Start {
			t.Errorf("after a restart it is %+v", all)
		}
	})
}

func TestAHistoryThatCantBeWrittenHoldsNoJobUpAndIsStoredLater(t *testing.T) {
	inFakeTime(t, func(t *testing.T, r *rig) {
		ada, obstacle := r.enrol(identity.Client), filepath.Join(r.dir, history.FileName)
		r.finishJob(ada, func() { check(t, os.Mkdir(obstacle, 0o700)) })
		check(t, os.Remove(obstacle))
		pass(2 * time.Minute)
		r.restartBroker()
		if jobs := r.history(ada, wire.HistoryMark{}).Jobs; len(jobs) != 1 {
			t.Errorf("the history is %+v", jobs)
		}
	})
}
