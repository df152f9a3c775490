package sim

import (
	"time"

	"github.com/javelin/javelin/deque"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/slot/guest"
)

// Config describes a run. Its first job is the one that the Outcome is about.
type Config struct {
	Seed uint64

	Policy deque.Policy
	Mode   guest.Mode
	Tree   Tree
	Options
	// Verify is for the first job alone.
	Verify Verify
	Others []Job

	Hosts, Slots int
	// Hardware, unless empty, is dealt out to the hosts in turn.
	Hardware []Hardware
	// Spares are primaries besides the first, to which jobs may move. Secondaries stand between those and some hosts.
	Spares, Secondaries int
	Delay               time.Duration // one way, on average
	// DiskSize and KeptJobs, unless zero, bound each primary's journal, and the jobs that it keeps for one researcher.
	DiskSize, KeptJobs int
	// Tick, unless zero, replaces the brokers' own period, so that a run of many hours needs fewer events.
	Tick time.Duration

	// Faults strike at random, about FaultEvery apart, and then the network heals.
	Faults     int
	FaultEvery time.Duration
	// Disasters adds the faults that undo finished work: restores, torn writes, and the deaths of programs.
	Disasters bool
	// Slow makes the first host's leaves take this many times as long.
	Slow int
	// Broken is how many of the hosts crash on every leaf.
	Broken int
	// LostGrants is how many grants vanish on links that stay up.
	LostGrants int

	// Spread makes the hosts' speeds lie evenly between 1 and this, around a mean of one Tree.Leaf a leaf.
	Spread float64
	// Churn is the share of hosts that fall silent each minute, each to be replaced by a new one.
	Churn  float64
	Habits Habits
	// Long adds the faults that a long leaf may outlive. Drops makes hosts drop a leaf that loses its slot, and not freeze it.
	Long, Drops bool
	// MessageCost is a broker's time for each message that it takes in or sends.
	MessageCost time.Duration

	// script, unless nil, runs when the first job starts. A test strikes its own faults with it.
	script func(*world)
}

// Job is one researcher's program.
type Job struct {
	Policy deque.Policy
	Mode   guest.Mode
	Tree   Tree
	Options
}

// Options are how a job is run.
type Options struct {
	Researcher int
	Named      bool
	// Pool makes a Map a pool, whose program submits, ranks and cancels items as it goes.
	Pool bool
	// Memory and OnePlatform are as in package client.
	Memory      int64
	OnePlatform bool
	// Release1 makes the client say only what one of release 1 does.
	Release1 bool
	// StartAt is when the program starts. CancelAt, unless zero, is when the operator cancels its job.
	StartAt, CancelAt time.Duration
}

// Hardware is what a host has.
type Hardware struct {
	Class wire.Class
	// Memory is each slot's.
	Memory int64
	// Speed, unless zero, is in percent of the speed at which a leaf takes Tree.Leaf.
	Speed int
}

// The classes for which every program has a guest.
const (
	AMD64 wire.Class = "linux/amd64"
	ARM64 wire.Class = "linux/arm64"
)

func (c *Config) hardware(place int) Hardware {
	if len(c.Hardware) == 0 {
		return Hardware{Class: AMD64, Memory: 1 << 30}
	}
	return c.Hardware[place%len(c.Hardware)]
}

func (c *Config) jobs() []Job {
	return append([]Job{{Policy: c.Policy, Mode: c.Mode, Tree: c.Tree, Options: c.Options}}, c.Others...)
}

// Outcome is what a run measured.
type Outcome struct {
	Verdicts
	// These are of the first job.
	Answer     int // the primes that the client has
	Elapsed    time.Duration
	Busy       time.Duration // in leaves, on all slots
	Leaves     int           // in the tree
	Executions int           // of leaves, with repeats
	HostsUsed  int
	PeakLedger int // at the home

	// These are of all jobs.
	Steals, Missed, Requeued, Backups uint64
	Crashes, Freezes                  int // of slots
	// Computed is the time for which slots have run, and Credited the part of it that hosts have had credit for.
	Computed, Credited time.Duration
	Reruns, Stalls     int // of leaves with locks
	Messages           int // between hosts and brokers
	// HomeBusy is the time that the first primary spent on messages.
	HomeBusy time.Duration
	Mishaps
}

// Mishaps counts what the homes and their clients went through.
type Mishaps struct {
	Restarts, Restores, Tears, FailedCommits int
	// Rewinds counts the clients that went back with a restored home, and StartsOver those that had to start again.
	Moves, Rewinds, StartsOver, Cancels int
	// Stops counts the named jobs that their programs left, and Reuses the items that a pool found kept.
	Stops, Reuses int
}
