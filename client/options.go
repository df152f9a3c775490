package client

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/slot/port"
	"github.com/javelin/javelin/work/resource"
)

// Policy is the order in which an idle host looks for work to steal.
type Policy string

// The policies.
const (
	// Probabilistic, the default, draws victims at random.
	Probabilistic Policy = "probabilistic"
	// Deterministic tries a host's neighbours in a balanced tree, nearest first.
	Deterministic Policy = "deterministic"
)

func (p Policy) check() error {
	if p != "" && p != Probabilistic && p != Deterministic {
		return fmt.Errorf("there is no stealing policy %q; use %s or %s", string(p), Deterministic, Probabilistic)
	}
	return nil
}

// Option adjusts one job.
type Option func(*options)

type options struct {
	steal        Policy
	verify       Verification
	name         string
	version      string
	ignoredFlags []string
	leafTimeout  time.Duration
	// tries and cores are zero unless they were chosen.
	tries, cores int
	memory       int64
	onePlatform  bool
	bindings     port.Bindings
	member       func(context.Context) error
}

func (o options) check() error {
	if o.leafTimeout < 0 || o.memory < 0 {
		return errors.New("client.LeafTimeout and client.Memory can't be negative")
	}
	if o.tries < 0 || o.tries > limit.Tries {
		return fmt.Errorf("client.Tries is %d; give 1 to %d", o.tries, limit.Tries)
	}
	if o.cores < 0 || o.cores > limit.Slots {
		return fmt.Errorf("client.Cores is %d; give 1 to %d", o.cores, limit.Slots)
	}
	return o.steal.check()
}

// Steal chooses a job's policy, in place of the -steal flag.
func Steal(policy Policy) Option { return func(o *options) { o.steal = policy } }

// Name names a job, in place of the -job flag. A named job goes on when its
// program is interrupted or killed, and stops if the program leaves it. Either way
// its results are kept, and the same program, run again, computes only the rest.
// Jobs that share a name must start in the same order each time.
func Name(name string) Option { return func(o *options) { o.name = name } }

// Version stands for the program's code in a named job, so that edits keep its results. Give
// another version whenever a result could differ: the job then starts anew.
func Version(version string) Option { return func(o *options) { o.version = version } }

// IgnoreFlags names flags, or carried variables, that no piece reads. They don't travel, and
// a named job keeps its results when they change.
func IgnoreFlags(names ...string) Option {
	return func(o *options) { o.ignoredFlags = append(o.ignoredFlags, names...) }
}

// Tries is how often a leaf may crash its slot or run out of time before it fails: up to 10, and
// otherwise 3. A leaf that returns an error or panics fails at once.
func Tries(n int) Option { return func(o *options) { o.tries = n } }

// Cores gives each slot n of its host's, and a GOMAXPROCS of n, for leaves that use
// goroutines. Only native hosts that lend so many take part.
func Cores(n int) Option { return func(o *options) { o.cores = n } }

// LeafTimeout ends a leaf's context after d, so that it can return its best so far. Such a result
// is never reused. A leaf that returns none soon after is tried again, and in the end fails.
func LeafTimeout(d time.Duration) Option { return func(o *options) { o.leafTimeout = d } }

// Memory runs a job only in slots that may use this many bytes.
func Memory(bytes int64) Option { return func(o *options) { o.memory = bytes } }

// OnePlatform keeps a job on hosts with the same runner, architecture and
// floating-point features, so that its result has the same bits on any of them.
// It takes the kind that has the most slots when the job starts.
func OnePlatform() Option { return func(o *options) { o.onePlatform = true } }

// Share gives a job named resources. Such a job never moves to another broker: it waits for its home.
func Share(bindings ...resource.Binding) Option {
	return func(o *options) { o.bindings = append(o.bindings, bindings...) }
}
