package jobkind

import (
	"cmp"
	"time"

	"github.com/javelin/javelin/internal/jobkind/verify"
	"github.com/javelin/javelin/internal/protocol/spec"
	"github.com/javelin/javelin/internal/protocol/wire"
)

// A spot-checked result can be undone for this long, which is shorter if the program takes results as they come.
const (
	holdResults  = 10 * time.Minute
	holdStreamed = time.Minute
)

// verifiedHome has a job's jury, which alone changes the ledger.
type verifiedHome struct {
	hostRoutes
	jury *verify.Jury
}

func newVerifiedHome(base *plainKind, config HomeConfig) *verifiedHome {
	job := &config.Start.Spec
	settings := verify.Config{
		Quorum: job.Verify.Quorum,
		Spot:   job.Verify.Spot,
		Hold:   holdResults,
		Equal:  job.Verify.Equal,
		Record: config.Record,
	}
	if job.Job.Mode == spec.Each || job.Pool {
		settings.Hold = holdStreamed
	}
	settings.Hold = cmp.Or(config.SpotHold, settings.Hold)
	k := &verifiedHome{jury: verify.New(settings, config.Ledger, config.Rand.Uint64(), config.Now)}
	k.hostRoutes = newHostRoutes(base, k)
	return k
}

func (k *verifiedHome) hostJoined(host wire.HostInfo) { k.jury.Attach(host) }

func (k *verifiedHome) hostLeft(id string) { k.jury.Detach(id) }

func (k *verifiedHome) hostReported(id string, msg Message) error {
	if msg.claim == nil {
		return k.jury.Report(id, *msg.Report)
	}
	return k.jury.Receive(id, *msg.claim)
}

func (k *verifiedHome) Link(name string) {
	if name != "" {
		k.jury.AskAgain()
	}
}

func (k *verifiedHome) FromClient(msg wire.FromClient) {
	if msg.Compared != 0 {
		k.jury.Compared(msg.Compared, msg.Equal)
	}
	if msg.Feed == nil {
		return
	}
	for i, root := range msg.Feed.Roots {
		k.jury.Add(root, msg.Feed.PriorityOf(i))
	}
}

func (k *verifiedHome) Flush(at Moment) Step {
	for _, id := range at.Barred {
		k.jury.Expel(wire.HostInfo{ID: id, Name: "the host " + id})
	}
	if at.Tick {
		for _, host := range k.jury.Idle() {
			k.instruct(host, nil)
		}
	}
	k.jury.Pause(at.Paused)
	decided := k.jury.Flush(at.Now)
	for i := range decided.Orders {
		k.instruct(decided.Orders[i].Child, &decided.Orders[i].Order)
	}
	k.tellClientOf(&decided)

	step := k.plainKind.Flush(at)
	step.Verdicts = Verdicts{
		Passed:     decided.Passed,
		Distrusted: decided.Distrusted,
		Caught:     decided.Caught,
		Pardoned:   decided.Pardoned,
	}
	step.Doubt = decided.Doubt
	step.Yield.Fatal = cmp.Or(decided.Fatal, step.Yield.Fatal)

	beyondLedger := k.jury.Stats()
	step.Stats.Size += beyondLedger.Size
	step.Stats.Spare = beyondLedger.Spare
	step.Stats.Requeued = beyondLedger.Requeued
	step.Stats.Backups = beyondLedger.Backups
	return step
}

func (k *verifiedHome) tellClientOf(decided *verify.Effects) {
	for i := range decided.Comparisons {
		k.tellClient(wire.ToClient{Comparison: &decided.Comparisons[i]})
	}
	for _, host := range decided.Outvoted {
		k.tellClient(wire.ToClient{Outvoted: host.Name})
	}
	for _, host := range decided.Caught {
		k.tellClient(wire.ToClient{Caught: host.Name})
	}
}

func (k *verifiedHome) Status(_ time.Duration, leases int) Status {
	status := Status{Stuck: k.jury.Waiting()}
	status.Leaves, status.Share = k.jury.Ahead()
	if leases > 0 {
		status.Leases = k.jury.Leases(leases)
	}
	return status
}
