// Package client runs a researcher's pieces on a Javelin network.
//
// A program registers its types with package work, and hands [Main] a function
// that calls [Run], [Each], [Map], [Stream] or [NewPool]. With no invite the jobs run on this machine.
//
// The same program, built again, is what runs in each volunteer's slot. There
// Main serves pieces instead of calling the function, so code before Main runs
// in every slot, with no files, network, arguments or environment.
package client

import (
	"context"
	"iter"

	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/spec"
	"github.com/javelin/javelin/internal/slot/guest"
	"github.com/javelin/javelin/internal/slot/port"
	"github.com/javelin/javelin/work"
)

// Client is a program's connection to a network. It may run several jobs at once.
type Client struct {
	network  network
	defaults options
}

// Config is what Main takes from its flags. The zero value works.
type Config struct {
	// Invite is a client's invite. If it and JAVELIN_INVITE are empty, an embedded network starts.
	Invite string
	// Job names the jobs that don't choose a name: see [Name].
	Job string
	// Slots is the embedded network's size. Zero means one for each core.
	Slots int
	// Steal is the policy of jobs that don't choose one.
	Steal Policy
	// Verify is the verification of jobs that don't choose one.
	Verify Verification
	// Report, unless empty, is an HTML file in which Close saves the timelines of the last jobs.
	Report string
	// Profile, unless empty, is a file in which Close saves one CPU profile of all native slots.
	Profile string
	// Web, unless empty, is the address at which to serve /metrics.
	Web string
}

// Main handles flags, signals and the exit status. In a slot it serves pieces
// instead of calling run.
//
// It parses the standard flag set, to which it adds -invite, -job, -slots, -steal,
// -verify, -report, -profile and -web. It returns if run succeeds. Otherwise it prints the
// error and exits with status 1, or 130 after an interrupt. A broken pipe on standard
// output or error ends the jobs as an interrupt does, with status 141.
func Main(run func(ctx context.Context, c *Client) error) {
	Serve()
	runMain(run)
}

// Serve serves pieces and exits if this process is a slot, and otherwise returns
// at once. A program that doesn't use Main calls it early in main, after it has
// registered its types and defined its flags.
func Serve() { serveIfSlot() }

// Carry makes a variable travel with each job, as the flags of package flag do. It is for flags
// that cobra or pflag parse, and for settings from a file. Call it before [Serve] or [Main].
//
// In a slot, the variable gets the value that it had here when the job started. T may be
// any type that a piece may hold. Hosts can read the value, so keep secrets out of it.
func Carry[T any](name string, variable *T) { guest.Carry(name, variable) }

// Open connects to a network, for a program that doesn't use Main. The flags in
// flag.CommandLine travel with each job, and so does what was given to [Carry].
// ctx governs only the call; Close ends the client.
func Open(ctx context.Context, config Config) (*Client, error) {
	Serve()
	n, err := connect(ctx, config)
	if err != nil {
		return nil, err
	}
	defaults := options{steal: config.Steal, verify: config.Verify, name: config.Job}
	return &Client{network: n, defaults: defaults}, nil
}

// Context returns a context in which package resource can upload and read data
// through c. Main's function is given one.
func (c *Client) Context(ctx context.Context) context.Context { return port.WithStore(ctx, c.network) }

// Close cancels any unnamed job that still runs, and prints a summary of all jobs.
func (c *Client) Close() error { return c.network.close() }

// network hides the code that a guest's build leaves out. Its one implementation is connection.
type network interface {
	port.Store
	// run returns the job's end, or nil if deliver stopped it.
	run(ctx context.Context, job submission) (*ending, error)
	openPool(ctx context.Context, s submission, use poolUse) (itemJob, error)
	close() error
}

// submission is a job with its types erased.
type submission struct {
	options
	job    guest.Job
	roots  iter.Seq[[]byte] // may be read twice
	leaves int              // their number, or zero if that isn't known
	// pool takes the place of roots, in a job that takes items while it is open.
	pool itemJob
	// plan is nil unless the job is from `javelin run`.
	plan *planSettings
	// fields are as in a wire.Name.
	fields []string
	// compare is nil unless the results have an Equal method.
	compare func(a, b []byte, outputs bool) bool
	// nextResult returns what follows the first of some encoded results. It is nil if they all come with the end.
	nextResult func(outputs []byte) (rest []byte, err error)
	// deliver takes encoded results and failures, and reports whether to go on.
	deliver func(outputs, failures []byte) bool
}

// planSettings are what only a job of commands has.
type planSettings struct {
	commands spec.Commands
	disk     int64
	tags     bool
	// failed counts its tasks that have.
	failed func() int64
}

// ending is how a job ended: with its encoded result, or with a fatal failure.
type ending struct {
	result []byte
	fatal  *lease.Failure
	// doubt, unless empty, says why results that were spot-checked may be wrong.
	doubt string
}

// PieceError is the failure of one piece: an error, a panic, a crash or a limit.
type PieceError = work.PieceError
