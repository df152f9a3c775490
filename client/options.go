package client

import (
	"context"
	"errors"
	"fmt"
	"time"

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
	steal       Policy
	verify      Verification
	name        string
	leafTimeout time.Duration
	memory      int64
	onePlatform bool
	bindings    port.Bindings
	member      func(context.Context) error
}

func (o options) check() error {
	if o.leafTimeout < 0 || o.memory < 0 {
		return errors.New("client.LeafTimeout and client.Memory can't be negative")
	}
	return o.steal.check()
}

// Steal chooses a job's policy, in place of the -steal flag.
func Steal(policy Policy) Option { return func(o *options) { o.steal = policy } }

// Name names a job, in place of the -job flag. A named job goes on when its
// program is interrupted or killed, and the same program, run again, attaches to
// it and gets all its results. Jobs that share a name must start in the same
// order each time.
func Name(name string) Option { return func(o *options) { o.name = name } }

// LeafTimeout fails a leaf that runs for longer than d on each of three tries.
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
