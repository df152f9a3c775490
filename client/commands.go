//go:build !javelin_guest

package client

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/javelin/javelin/internal/protocol/plain"
	"github.com/javelin/javelin/internal/protocol/seal"
	"github.com/javelin/javelin/internal/protocol/spec"
	"github.com/javelin/javelin/internal/protocol/task"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/researcher/software"
	"github.com/javelin/javelin/internal/researcher/upload"
	"github.com/javelin/javelin/internal/ui/progress"
)

// These are what both `javelin run` and package command ask of a connection.

var errNoCommands = errors.New("the broker is of release 1, which runs no existing programs; ask its operator to upgrade it")

// Sign implements taskpool.Network.
func (c *connection) Sign(statement []byte) []byte { return c.names.Member.Sign(statement) }

// Signer implements taskpool.Network.
func (c *connection) Signer() ed25519.PublicKey { return c.names.Member.Key }

// Display implements taskpool.Network.
func (c *connection) Display() *progress.Display { return c.display }

// CheckHosts implements taskpool.Network. Hosts that may be upgraded, or that are yet to come, are waited for.
func (c *connection) CheckHosts(ctx context.Context, platform string) error {
	s, err := c.awaitSession(ctx)
	switch {
	case err != nil:
		return err
	case !s.features.Include(wire.Commands):
		return errNoCommands
	case platform == "":
		return nil
	case c.embedded != nil:
		return c.embedded.CheckCommands(ctx, platform)
	}
	native := slices.DeleteFunc(slices.Clone(s.platforms), func(p string) bool { return !strings.HasPrefix(p, "linux/") })
	if len(native) > 0 && !slices.Contains(native, platform) {
		return fmt.Errorf("the program is for %s, and the network's hosts are %s; build it for those, or give --wasm",
			platform, plain.Line(strings.Join(native, " and "), 200))
	}
	return nil
}

// inGoTerms replaces advice about the flags of `javelin run`, which a Go program doesn't have.
var inGoTerms = strings.NewReplacer(
	"by --with", "as a further argument of command.Pack",
	"--with ", "",
	", or give --image", "",
	"give --image, or build it for WASI and give --wasm", "build it for one of those, or as a WASI module",
	"or give --wasm", "or as a WASI module",
	", or start the command with its interpreter and name it by --in", "",
)

// PackProgram makes connection a task.Packer.
func (c *connection) PackProgram(ctx context.Context, command string, with []string) (task.Program, error) {
	program, err := c.packProgram(ctx, command, with)
	if err == nil {
		return program, nil
	}
	if reworded := inGoTerms.Replace(err.Error()); reworded != err.Error() {
		err = errors.New(reworded)
	}
	return task.Program{}, err
}

func (c *connection) packProgram(ctx context.Context, command string, with []string) (task.Program, error) {
	defer c.display.Status("")
	found, err := software.Find(software.Request{Command: command, With: with})
	if err != nil {
		return task.Program{}, err
	}
	if err := c.CheckHosts(ctx, found.Platform); err != nil {
		return task.Program{}, err
	}
	plan := &task.Plan{}
	plan.Software, _, err = upload.New(c).Software(ctx, found)
	if err != nil {
		return task.Program{}, err
	}
	plan.Software.Name = command
	data, err := c.Upload(ctx, bytes.NewReader(plan.Guest()))
	if err != nil {
		return task.Program{}, err
	}
	if err := c.notePacked(found.Platform); err != nil {
		return task.Program{}, err
	}
	return task.Program{Hash: data.Root, Size: data.Size, Proof: c.Sign(seal.ProgramStatement(data.Root))}, nil
}

// packedPrograms is what a Go program's later jobs ask of their hosts, once it has packed some.
type packedPrograms struct {
	commands spec.Commands
	// platform is that of the native ones.
	platform string
}

func (c *shared) notePacked(platform string) error {
	c.tally.Lock()
	defer c.tally.Unlock()
	switch {
	case platform == "":
		c.packed.commands = max(c.packed.commands, spec.PortableCommands)
	case c.packed.platform != "" && c.packed.platform != platform:
		return fmt.Errorf("it is for %s, and an earlier program for %s; no host runs both", platform, c.packed.platform)
	default:
		c.packed = packedPrograms{spec.NativeCommands, platform}
	}
	return nil
}

func (c *shared) packedSoFar() packedPrograms {
	c.tally.Lock()
	defer c.tally.Unlock()
	return c.packed
}
