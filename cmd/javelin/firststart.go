package main

import (
	"fmt"
	"os"
	"regexp"
	"strings"

	"golang.org/x/term"

	"github.com/javelin/javelin/internal/cluster/members"
	"github.com/javelin/javelin/internal/server"
	"github.com/javelin/javelin/internal/transport/identity"
)

// nextSteps shows the invites themselves only on a terminal: elsewhere it may end up in a log.
func nextSteps(config server.Config, address string) string {
	command := "javelin invite"
	if config.Dir != defaultDir("bns") {
		command += " --dir " + shellWord(config.Dir)
	}
	invite := func(role identity.Role) string {
		if own, err := members.UsualInvite(config.Dir, role); err == nil && term.IsTerminal(int(os.Stdout.Fd())) {
			return own.Word()
		}
		return fmt.Sprintf(`"$(%s %s)"`, command, role)
	}
	var text strings.Builder
	fmt.Fprintf(&text, "Created a network at %s. If members can't reach that address, start again with --advertise.\n", address)
	fmt.Fprintf(&text, "Back up %s with `javelin backup`: it holds the network's identity.\n\n", config.Dir)
	if config.Broker == nil {
		fmt.Fprintf(&text, "Start a broker:\n  javelin broker --invite %s\n", invite(identity.Broker))
	}
	fmt.Fprintf(&text, "Lend a machine:\n  javelin host --invite %s\n", invite(identity.Host))
	fmt.Fprintf(&text, "Run a client program:\n  go run . -invite %s\n\n", invite(identity.Client))
	fmt.Fprintf(&text, "On this machine, `%s ROLE` prints an invite to pass on.\n", command)
	return text.String()
}

var shellSafe = regexp.MustCompile(`^[\w./-]+$`)

func shellWord(s string) string {
	if shellSafe.MatchString(s) {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}
