//go:build !javelin_guest

package client

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/javelin/javelin/internal/protocol/plain"
)

func runMain(run func(context.Context, *Client) error) {
	config, err := parseFlags(flag.CommandLine, os.Args[1:])
	if err != nil {
		exit(2, err)
	}
	ctx, stopWatching := watchForInterrupts()
	err = runClient(ctx, config, run)
	switch {
	case errors.Is(context.Cause(ctx), errBrokenPipe):
		os.Exit(statusBrokenPipe) // without a word, as other programs in a pipeline do
	case err == nil:
	case ctx.Err() != nil:
		exit(statusInterrupted, errors.New("interrupted"))
	default:
		exit(1, err)
	}
	stopWatching()
}

func runClient(ctx context.Context, config Config, run func(context.Context, *Client) error) (err error) {
	c, err := Open(ctx, config)
	if err != nil {
		return err
	}
	defer func() {
		closeErr := c.Close()
		if err == nil {
			err = closeErr
		}
	}()
	return run(c.Context(ctx), c)
}

// ownFlag marks Main's flags, which stay with the client.
type ownFlag struct{ flag.Value }

// String is empty so that neither a usage message nor the program can print the invite.
func (ownFlag) String() string { return "" }

// parseFlags adds Main's flags to the program's, and parses both.
func parseFlags(set *flag.FlagSet, args []string) (Config, error) {
	var config Config
	if err := addOwnFlags(set, &config); err != nil {
		return config, err
	}
	output := set.Output()
	set.SetOutput(inviteHider{output})
	defer set.SetOutput(output)
	if err := set.Parse(args); err != nil {
		return config, err
	}
	if slices.ContainsFunc(set.Args(), holdsInvite) {
		return config, errors.New("an invite is among the program's arguments, where it has no effect; " +
			"give it as -invite WORD, before them")
	}
	_, err := config.Verify.quorum()
	return config, errors.Join(err, config.Steal.check())
}

func addOwnFlags(set *flag.FlagSet, config *Config) (err error) {
	var own flag.FlagSet
	own.StringVar(&config.Invite, "invite", "",
		"a client's `invite` to a network (default $JAVELIN_INVITE, or run on this machine)")
	own.StringVar(&config.Job, "job", "",
		"a `name` that lets jobs outlive this run; the same command attaches to them again")
	own.IntVar(&config.Slots, "slots", 0,
		"the `number` of slots when running on this machine (default one for each core)")
	own.StringVar((*string)(&config.Steal), "steal", "",
		"the stealing `policy`: deterministic or probabilistic (default probabilistic)")
	own.StringVar((*string)(&config.Verify), "verify", "",
		"`how` to check hosts: spot, or the number who must agree, such as 2 (default: trust them)")
	own.StringVar(&config.Report, "report", "", "save a timeline of the job's slots in this HTML `file`")
	// Programs had flags of this name before Javelin did.
	if set.Lookup("profile") == nil {
		own.StringVar(&config.Profile, "profile", "", "save one CPU profile of the native slots in this `file`")
	}
	own.StringVar(&config.Web, "web", "", "serve /metrics at this `address`")
	own.VisitAll(func(f *flag.Flag) {
		if set.Lookup(f.Name) != nil {
			err = fmt.Errorf("the flag -%s is Javelin's own; give the program's flag another name", f.Name)
			return
		}
		set.Var(ownFlag{f.Value}, f.Name, f.Usage)
	})
	return err
}

// inviteHider keeps an invite that was given to the wrong flag out of the message about that.
type inviteHider struct{ io.Writer }

func (h inviteHider) Write(p []byte) (int, error) {
	_, err := io.WriteString(h.Writer, plain.HideInvites(string(p)))
	return len(p), err
}

func exit(status int, err error) {
	const mostLines = 40
	lines := strings.Split(err.Error(), "\n")
	if more := len(lines) - mostLines; more > 0 {
		lines = append(lines[:mostLines], fmt.Sprintf("… and %d more lines", more))
	}
	if failed, ok := errors.AsType[*PieceError](err); ok && failed.Stderr != "" {
		lines = append(lines, "The slot's last output:", strings.TrimRight(failed.Stderr, "\n"))
	}
	fmt.Fprintf(os.Stderr, "%s: %s\n", programName(), plain.Text(plain.HideInvites(strings.Join(lines, "\n"))))
	os.Exit(status)
}

func programName() string { return strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe") }
