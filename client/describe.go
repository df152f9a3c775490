//go:build !javelin_guest

package client

import (
	"flag"
	"fmt"
	"os"
	"slices"

	"github.com/javelin/javelin/deque"
	"github.com/javelin/javelin/internal/protocol/spec"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/slot/guest"
)

// describe puts a submission in the protocol's terms.
func (c *connection) describe(s submission) (wire.Open, error) {
	job := wire.Spec{
		Job:         s.job,
		LeafTimeout: s.leafTimeout,
		Memory:      s.memory,
		OneClass:    s.onePlatform,
		Member:      s.member != nil,
		Offices:     s.job.Ranks > 0,
		Report:      c.config.Report != "",
		Pool:        s.pool != nil,
	}
	if s.steal == Deterministic {
		job.Policy = deque.Deterministic
	}
	quorum, _ := s.verify.quorum() // prepare has checked it
	if quorum > 0 && c.embedded != nil {
		c.noteOnce("no verification without a network: this machine is the only host")
	} else if quorum > 0 {
		job.Job.Verified = true
		job.Verify = &wire.Verify{Quorum: quorum, Spot: s.verify == SpotChecks, Equal: s.compare != nil}
	}
	job.Platform = c.packedSoFar().platform
	flags, err := c.flagsOf(s)
	if err != nil {
		return wire.Open{}, err
	}
	job.Job.Flags = slices.Concat(flags, c.settingsOf(s, job.Job.Verified).Flags())
	if needs := homeNeeds(&job); !c.homeHas(needs) {
		return wire.Open{}, checkFeatures(0, needs)
	}

	open := wire.Open{ID: newJobID(), Spec: job, Leaves: s.leaves}
	switch {
	case s.name != "" && s.plan != nil:
		open.Name = c.nameOfPlan(s, job)
	case s.name != "":
		open.Name = c.nameOf(s, job, flags)
	}
	return open, nil
}

// flagsOf returns the program's flags and carried variables that travel with a job.
func (c *connection) flagsOf(s submission) ([]guest.Flag, error) {
	if s.plan != nil {
		return nil, nil
	}
	flags, err := travellingFlags(flag.CommandLine, os.Args[1:])
	if err != nil {
		return nil, err
	}
	if name := flagLeftBehind(flag.CommandLine, os.Args[1:], flags); name != "" {
		c.noteOnce("the flag " + name + " stays on this machine, since package flag didn't parse it; " +
			"if pieces read its variable, send that with client.Carry")
	}
	return withoutIgnored(flag.CommandLine, flags, s.ignoredFlags)
}

func (c *connection) settingsOf(s submission, isVerified bool) spec.Settings {
	settings := spec.Settings{
		Tries:      s.tries,
		Cores:      s.cores,
		Profile:    c.config.Profile != "",
		TellsItems: s.name != "" && s.job.Mode == guest.Map && s.job.Ranks == 0,
	}
	settings.Commands = c.packedSoFar().commands
	coresOption := "client.Cores"
	if s.plan != nil {
		settings.Commands = s.plan.commands
		settings.Disk = s.plan.disk
		coresOption = "--cores"
	}
	// Hosts must agree on a verified result, so none may depend on the time.
	if !isVerified {
		settings.Deadline = s.leafTimeout
	}
	if c.embedded != nil && s.cores > c.embedded.Cores {
		settings.Cores = c.embedded.Cores
		c.noteOnce(fmt.Sprintf("%s asks for %d, and this machine gives only %d", coresOption, s.cores, settings.Cores))
	}
	return settings
}
