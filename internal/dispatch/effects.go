package dispatch

import (
	"time"

	"github.com/javelin/javelin/deque"
	"github.com/javelin/javelin/internal/jobkind"
)

// Effects is what the owner must do after a Flush. None of it needs the owner's lock.
type Effects struct {
	// Save asks for a batch to be cut and committed, once any earlier one is done. See home.Table.Cut.
	Save bool
	// Reads are each to be answered with Loaded, and Fetches with Fetched.
	Reads   []jobkind.Read
	Fetches []Fetch
	// Bans go to the network's roster.
	Bans []Ban
	// Wake, unless zero, is when to call Alarm.
	Wake   time.Duration
	Counts Counts
}

// Ban shuts out a host that verification has caught, or lets it back in.
type Ban struct {
	Host   string
	Lifted bool
}

// Counts are what to add to the broker's metrics.
type Counts struct {
	jobkind.Counts
	Leaves, Requeued, Backups uint64
	Benched, Checks, Caught   int
	Steals                    []Steals
	// Ended has the outcome of each job that has ended.
	Ended []string
}

// Steals counts those of one job: the ones that took work, and the ones that found it gone.
type Steals struct {
	Policy        deque.Policy
	Taken, Missed uint64
}

// addWork counts what a job's figures have grown by.
func (c *Counts) addWork(policy deque.Policy, was, is deque.Stats) {
	c.Requeued += is.Requeued - was.Requeued
	c.Backups += is.Backups - was.Backups
	if is.Steals != was.Steals || is.Missed != was.Missed {
		c.Steals = append(c.Steals, Steals{Policy: policy, Taken: is.Steals - was.Steals, Missed: is.Missed - was.Missed})
	}
}

// Gauges describe a broker's load.
type Gauges struct {
	Hosts, Lenders, Clients int
	// Running counts the broker's own jobs and those that it relays. Stored counts its own, running or kept.
	Running, Stored int
	// LedgerBytes is the memory charged to ledgers and undelivered results, and ResourceBytes to cached values.
	LedgerBytes, ResourceBytes int
	DiskFails                  bool
}

// Gauges returns the current figures.
func (d *Dispatcher) Gauges() Gauges {
	g := Gauges{
		Hosts:         d.hosts.Len() - d.pausedHosts(),
		Lenders:       d.lenders.Len(),
		Clients:       d.clients.Len(),
		Running:       len(d.running),
		Stored:        d.home.Len(),
		ResourceBytes: int(d.values.Size()),
		DiskFails:     d.home.DiskFails(),
	}
	for _, j := range d.running {
		g.LedgerBytes += j.stats.Size
		if own := d.home.Job(j.id); own != nil {
			g.LedgerBytes += own.Waiting()
		}
	}
	return g
}
