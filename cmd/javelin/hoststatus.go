package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/javelin/javelin/host"
	"github.com/javelin/javelin/internal/protocol/membership"
	"github.com/javelin/javelin/internal/protocol/plain"
	"github.com/javelin/javelin/internal/ui/progress"
	"github.com/javelin/javelin/internal/ui/quantity"
	"github.com/javelin/javelin/internal/volunteer/agent"
)

func hostStatusCommand() *cobra.Command {
	var asJSON bool
	cmd := hostSubcommand("status", "Say what runs and for whom, or why nothing does, and what this machine has contributed", func(ctx context.Context, dir string) error {
		s, err := agent.Tell(ctx, dir, agent.Ask)
		if errors.Is(err, agent.ErrStopped) {
			s, err = agent.Stopped(dir)
		}
		if err != nil {
			return err
		}
		if asJSON {
			return printJSON(s)
		}
		printHostStatus(s)
		return nil
	})
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func printState(s agent.Status) {
	if s.Reason != "" {
		s.State += ": " + s.Reason
	}
	fmt.Println(plain.Line(s.State, 1000))
	frozen := 0
	for _, j := range s.Jobs {
		frozen += j.Frozen
	}
	switch {
	case frozen == 1:
		fmt.Println("1 leaf is frozen in memory, to go on later; `javelin host pause` drops it")
	case frozen > 1:
		fmt.Println(frozen, "leaves are frozen in memory, to go on later; `javelin host pause` drops them")
	}
}

func printWarnings(w io.Writer, s agent.Status) {
	for _, warning := range s.Warnings {
		fmt.Fprintln(w, "warning:", plain.Line(warning, 1000))
	}
}

func printHostStatus(s agent.Status) {
	printState(s)
	printWarnings(os.Stdout, s)
	if s.ID != "" {
		fmt.Printf("%s lends %s at %d%%, with %s each, on the %s runner\n",
			plain.Line(s.Name, 80), progress.Count(uint64(s.Slots), "slot"), s.CPU, quantity.Bytes(s.SlotMemory), s.Runner)
		printCommands(s.Status)
		printPeers(s.Status)
	}
	if s.Network != (membership.Face{}) {
		fmt.Println()
		printFace(s.Network)
	}
	if len(s.Jobs) > 0 {
		fmt.Println()
		table(s.Jobs, "", "PROGRAM\tFOR\tBUSY SLOTS\tFROZEN\tPURPOSE", func(j host.Job) []string {
			return []string{j.Program, j.Researcher, fmt.Sprintf("%d of %d", j.Busy, j.Slots), strconv.Itoa(j.Frozen), j.Purpose}
		})
	}
	printTraffic(s.Traffic)
	fmt.Println()
	table(slices.Sorted(maps.Keys(s.Contributed)), "Nothing contributed yet.", "CONTRIBUTED TO\tCORE TIME\tLEAVES", func(researcher string) []string {
		c := s.Contributed[researcher]
		return []string{researcher, seconds(int64(c.Seconds)), progress.Number(c.Leaves)}
	})
}

func printCommands(s host.Status) {
	switch {
	case s.Commands == host.CommandsOn:
		fmt.Println("it runs existing programs too, each in a sandbox")
	case s.CommandsReason != "":
		fmt.Println("it runs existing programs only as WASI modules, since it can't confine native ones:", plain.Line(s.CommandsReason, 1000))
	case s.Commands == host.CommandsWasm:
		fmt.Println("it runs existing programs only as WASI modules; `javelin host set --commands on` allows native ones, in a sandbox")
	case s.Commands == host.CommandsOff:
		fmt.Println("it runs no existing programs; `javelin host set --commands on` allows them, in a sandbox")
	}
}
