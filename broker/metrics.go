package broker

import (
	"errors"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/javelin/javelin/deque"
	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/transport/link"
	"github.com/javelin/javelin/internal/ui/metrics"
)

type counters struct {
	leaves, requeued, backups, benched, timeouts, messages prometheus.Counter
	uploaded, loads, reruns, stalled                       prometheus.Counter
	calls, restarts, checkpoints, checks, caught           prometheus.Counter
	commits                                                prometheus.Histogram
	steals, jobs, refusals                                 *prometheus.CounterVec
}

func (b *Broker) register(r *metrics.Registry) counters {
	gauge := func(name, help string, read func() int) {
		r.Gauge(name, help, func() (n int) {
			b.locked(func() { n = read() })
			return n
		})
	}
	gauge("broker_hosts", "Hosts connected.", func() int { return len(b.hosts) })
	gauge("broker_max_hosts", "The cap on hosts.", func() int { return b.config.MaxHosts })
	gauge("broker_clients", "Clients connected.", func() int { return b.clients })
	gauge("broker_lenders", "Brokers that lend their hosts to this one.", func() int { return len(b.lenders) })
	gauge("broker_jobs", "Jobs running here, its own or relayed.", func() int { return len(b.running) })
	gauge("broker_jobs_stored", "Jobs in the journal, running or kept.", func() int { return len(b.homes) })
	gauge("broker_journal_failing", "1 while the journal can't be written.", func() int { return min(len(b.diskTrouble), 1) })
	gauge("broker_ledger_bytes", "Memory charged to ledgers and undelivered results.", func() (size int) {
		for _, j := range b.running {
			if size += j.level.Stats().Size; j.home != nil {
				size += j.home.waiting()
			}
		}
		return size
	})
	gauge("broker_resource_bytes", "Memory charged to cached values of named resources.", func() int { return int(b.values.Size()) })
	r.Gauge("broker_data_bytes", "Disk taken by data.", func() int { return int(b.data.Size()) })
	b.data.Fetched = r.Counter("broker_data_fetched_bytes_total", "Data fetched from other brokers.")
	return counters{
		uploaded:    r.Counter("broker_data_uploaded_bytes_total", "Data received from clients."),
		loads:       r.Counter("broker_resource_loads_total", "Values of named resources read from the journal."),
		reruns:      r.Counter("broker_lock_reruns_total", "Leaves told to start again, after a deadlock or a lost lock."),
		stalled:     r.Counter("broker_lock_stalls_total", "Leaves that lost their locks by keeping others waiting."),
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
		steals:      r.Counters("broker_steals_total", "Steals, between hosts or within one: taken, or missed because the work had gone.", "policy", "outcome"),
		jobs:        r.Counters("broker_jobs_ended_total", "Jobs ended, by outcome.", "outcome"),
		refusals:    r.Counters("broker_refusals_total", "Connections and requests refused, by reason.", "reason"),
	}
}

// countWork adds what stats has that hasn't been counted.
func (c counters) countWork(j *job, leaves uint64, stats deque.Stats) {
	c.leaves.Add(float64(leaves))
	c.requeued.Add(float64(stats.Requeued - j.counted.Requeued))
	if steals := stats.Steals - j.counted.Steals; steals > 0 {
		c.steals.WithLabelValues(j.start.Spec.Policy.String(), "taken").Add(float64(steals))
	}
	if missed := stats.Missed - j.counted.Missed; missed > 0 {
		c.steals.WithLabelValues(j.start.Spec.Policy.String(), "missed").Add(float64(missed))
	}
	c.backups.Add(float64(stats.Backups - j.counted.Backups))
	j.counted = stats
}

// countLoss notes why a session ended, if the broker ended it.
func (c counters) countLoss(cause error) {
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
