package broker

import (
	"errors"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/javelin/javelin/internal/dispatch"
	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/transport/link"
	"github.com/javelin/javelin/internal/ui/metrics"
)

type counters struct {
	leaves, requeued, backups, benched, timeouts, messages prometheus.Counter
	uploaded, loads, reruns, stalls                        prometheus.Counter
	calls, restarts, checkpoints, checks, caught           prometheus.Counter
	commits                                                prometheus.Histogram
	steals, jobs, refusals                                 *prometheus.CounterVec
}

func (b *Broker) gauges() dispatch.Gauges { return ask(b, (*dispatch.Dispatcher).Gauges) }

func (b *Broker) registerGauges(r *metrics.Registry) {
	r.Gauge("broker_hosts", "Hosts connected.", func() int { return b.gauges().Hosts })
	r.Gauge("broker_max_hosts", "The cap on hosts.", func() int { return b.config.MaxHosts })
	r.Gauge("broker_clients", "Clients connected.", func() int { return b.gauges().Clients })
	r.Gauge("broker_lenders", "Brokers that lend their hosts to this one.", func() int { return b.gauges().Lenders })
	r.Gauge("broker_jobs", "Jobs running here, its own or relayed.", func() int { return b.gauges().Running })
	r.Gauge("broker_jobs_stored", "Jobs in the journal, running or kept.", func() int { return b.gauges().Stored })
	r.Gauge("broker_journal_failing", "1 while the journal can't be written.", func() int {
		if b.gauges().DiskFails {
			return 1
		}
		return 0
	})
	r.Gauge("broker_ledger_bytes", "Memory charged to ledgers and undelivered results.",
		func() int { return b.gauges().LedgerBytes })
	r.Gauge("broker_resource_bytes", "Memory charged to cached values of named resources.",
		func() int { return b.gauges().ResourceBytes })
	r.Gauge("broker_data_bytes", "Disk taken by data.", func() int { return int(b.data.Size()) })
}

func (b *Broker) registerCounters(r *metrics.Registry) {
	b.data.Fetched = r.Counter("broker_data_fetched_bytes_total", "Data fetched from other brokers.")
	r.Traffic("broker_traffic_bytes_total", "Data that its hosts have received, and ranks' messages to and from them.", b.traffic.sum)
	b.counts = counters{
		uploaded:    r.Counter("broker_data_uploaded_bytes_total", "Data received from clients."),
		loads:       r.Counter("broker_resource_loads_total", "Values of named resources read from the journal."),
		reruns:      r.Counter("broker_lock_reruns_total", "Leaves told to start again, after a deadlock or a lost lock."),
		stalls:      r.Counter("broker_lock_stalls_total", "Leaves that lost their locks by keeping others waiting."),
		calls:       r.Counter("broker_rank_calls_total", "Calls that ranks have made, with repeats."),
		restarts:    r.Counter("broker_rank_restarts_total", "Ranks that lost their place, or were moved."),
		checkpoints: r.Counter("broker_rank_checkpoints_total", "Checkpoints of groups stored."),
		checks:      r.Counter("broker_checks_passed_total", "Times that a host agreed with a quorum."),
		caught:      r.Counter("broker_hosts_caught_total", "Hosts that verification found wrong."),
		leaves:      r.Counter("broker_leaves_total", "Leaves finished."),
		messages:    r.Counter("broker_messages_total", "Messages from hosts and lending brokers."),
		requeued:    r.Counter("broker_requeued_total", "Pieces re-queued after their slot or host was lost."),
		backups:     r.Counter("broker_backups_total", "Backup copies of stragglers started."),
		benched:     r.Counter("broker_benched_total", "Times that a host was taken off a job."),
		commits:     r.Durations("broker_journal_commit_seconds", "Time taken by the journal's commits."),
		timeouts:    r.Counter("broker_heartbeat_timeouts_total", "Members dropped for silence."),
		jobs:        r.Counters("broker_jobs_ended_total", "Jobs ended, by outcome.", "outcome"),
		refusals:    r.Counters("broker_refusals_total", "Connections and requests refused, by reason.", "reason"),
		steals: r.Counters("broker_steals_total",
			"Steals, between hosts or within one: taken, or missed because the work had gone.", "policy", "outcome"),
	}
}

func count[N int | uint64](counter prometheus.Counter, n N) {
	if n > 0 {
		counter.Add(float64(n))
	}
}

func (c *counters) add(more *dispatch.Counts) {
	count(c.leaves, more.Leaves)
	count(c.requeued, more.Requeued)
	count(c.backups, more.Backups)
	count(c.benched, more.Benched)
	count(c.checks, more.Checks)
	count(c.caught, more.Caught)
	count(c.loads, more.Loads)
	count(c.reruns, more.Reruns)
	count(c.stalls, more.Stalls)
	count(c.calls, more.Calls)
	count(c.restarts, more.Restarts)
	count(c.checkpoints, more.Checkpoints)
	for _, steals := range more.Steals {
		count(c.steals.WithLabelValues(steals.Policy.String(), "taken"), steals.Taken)
		count(c.steals.WithLabelValues(steals.Policy.String(), "missed"), steals.Missed)
	}
	for _, outcome := range more.Ended {
		c.jobs.WithLabelValues(outcome).Inc()
	}
}

// refused counts a refusal that is about to be sent, if there is one, and returns it.
func (c *counters) refused(refusal *wire.Refusal) *wire.Refusal {
	if refusal != nil {
		c.refusals.WithLabelValues(refusal.Reason).Inc()
	}
	return refusal
}

// countLoss notes why a connection ended, if the broker ended it.
func (c *counters) countLoss(cause error) {
	switch {
	case errors.Is(cause, link.ErrSilent):
		c.timeouts.Inc()
	case errors.Is(cause, frame.ErrTooLarge):
		c.refusals.WithLabelValues("frame").Inc()
	case errors.Is(cause, link.ErrStreams):
		c.refusals.WithLabelValues("streams").Inc()
	case errors.Is(cause, link.ErrBacklog):
		c.refusals.WithLabelValues("backlog").Inc()
	}
}
