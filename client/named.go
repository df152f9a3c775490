//go:build !javelin_guest

package client

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/researcher/clientdir"
	"github.com/javelin/javelin/internal/slot/guest"
)

// runApart runs a job whose name is not the connection's on a connection of its
// own: its home may be another broker, or another embedded network.
func (c *connection) runApart(ctx context.Context, s submission) (*ending, error) {
	c.tally.Lock()
	apart := c.kept[s.name]
	c.tally.Unlock()
	if apart != nil {
		return apart.run(ctx, s)
	}
	config := c.config
	config.Job = s.name
	config.Web = "" // the main connection serves the metrics
	apart, err := open(ctx, config, c.shared)
	if err != nil {
		return nil, err
	}
	end, err := apart.run(ctx, s)
	isKept := c.keep(apart)
	if isKept {
		return end, err
	}
	if closeErr := apart.close(); closeErr != nil {
		err = errors.Join(err, closeErr)
	}
	return end, err
}

// keep leaves a connection open until the client closes, if the program may yet read outputs through it.
func (c *connection) keep(apart *connection) bool {
	c.tally.Lock()
	defer c.tally.Unlock()
	keep := apart.hasOutputs.Load() && c.kept[apart.config.Job] == nil && c.open.Err() == nil
	if keep {
		c.kept[apart.config.Job] = apart
	}
	return keep
}

// keepers lists the connections that may reach outputs, the main one first.
func (c *shared) keepers() []*connection {
	c.tally.Lock()
	defer c.tally.Unlock()
	return slices.AppendSeq([]*connection{c.main}, maps.Values(c.kept))
}

// nameOf returns what lets a later run find the job, and know it for the same. flags are the program's own.
func (c *connection) nameOf(s submission, spec wire.Spec, flags []guest.Flag) *wire.Name {
	c.tally.Lock()
	name := &wire.Name{Name: s.name, Ordinal: c.ordinals[s.name], Fields: s.fields}
	c.ordinals[s.name]++
	c.tally.Unlock()

	name.Code = c.programs.digest
	if s.version != "" {
		// A result of other types couldn't be read, whatever the researcher says.
		name.Code = digest("version %q %x", s.version, spec.Job.Shape)
		name.Versioned = true
	}
	name.Flags = digest("%q", flags)
	if !spec.Pool {
		name.Root = digestOfWork(s, spec)
		return name
	}
	name.Scope = scopeOf(name, spec)
	// New items must run on the code as it is now, so a pool goes on only with a job of this very source.
	name.Root = digest("%s %s %q %v %d %+v", name.Scope, c.programs.digest, spec.Job.Flags, spec.LeafTimeout, spec.Memory, spec.Verify)
	return name
}

func digest(format string, args ...any) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, format, args...)))
}

// scopeOf covers all besides its item that a pool's result may depend on. Keys rest on it, so its form must not change.
func scopeOf(name *wire.Name, spec wire.Spec) string {
	if len(spec.Job.Resources) > 0 {
		return rand.Text() // the result may depend on any other, and so is never reused
	}
	return digest("%s %s %q %x %t %d", name.Code, name.Flags, spec.Job.Type, spec.Job.Shape, spec.OneClass, spec.Job.Settings().Cores)
}

// digestOfWork covers a job's options, resources and roots. Brokers store it, so its form must not change.
func digestOfWork(s submission, spec wire.Spec) string {
	root := sha256.New()
	fmt.Fprintln(root, spec.Job.Type, spec.Job.Mode, spec.LeafTimeout, spec.Memory, spec.OneClass,
		spec.Job.Ranks, spec.Member, s.verify)
	if s.tries != 0 || s.cores != 0 {
		fmt.Fprintln(root, s.tries, s.cores)
	}
	for _, d := range spec.Job.Resources {
		fmt.Fprintf(root, "%q %d %d %d %v %v\n", d.Name, d.Kind, d.Shape, d.Len, d.Score, d.Maximum)
	}
	for w, err := range s.bindings.Initial() {
		if err != nil {
			break // the job fails with this error when it is fed
		}
		root.Write(binary.BigEndian.AppendUint64(nil, uint64(w.Cell)))
		root.Write(w.Value)
	}
	for batch := range s.roots {
		root.Write(batch)
	}
	return fmt.Sprintf("%x", root.Sum(nil))
}

// noteHome tells later runs where the connection's named jobs are. After a failure, the next job tries again.
func (c *connection) noteHome(home clientdir.Home) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.config.Job == "" || c.embedded != nil || c.noted == home {
		return nil
	}
	if err := c.account.SetHome(c.config.Job, home); err != nil {
		return fmt.Errorf("can't note that the job %q is at %s, so a later run might not find it: %w; "+
			"make that folder writable, and run the program again", c.config.Job, home.Address, err)
	}
	c.noted = home
	return nil
}
