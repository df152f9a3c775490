package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/javelin/javelin/internal/home"
	"github.com/javelin/javelin/internal/protocol/membership"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/ui/progress"
	"github.com/javelin/javelin/internal/ui/quantity"
)

func statusCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "status", Short: "Show the network's brokers, hosts and running jobs", Args: noArgs}
	access := accessFlags(cmd, "any invite to the network")
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		names, _, err := access.enter()
		if err != nil {
			return err
		}
		status, err := names.Status(cmd.Context())
		if err != nil {
			return err
		}
		status.Jobs = slices.DeleteFunc(status.Jobs, wire.JobStatus.Ended)
		if *asJSON {
			return printJSON(status)
		}
		printStatus(status)
		return nil
	}
	return cmd
}

func printStatus(s wire.Status) {
	if s.Network != (membership.Face{}) {
		printFace(s.Network)
		fmt.Println()
	}
	table(s.Brokers, "No brokers.", "BROKER\tKIND\tHOSTS\tSLOTS\tLENDS TO", func(b wire.BrokerStatus) []string {
		if b.Error != "" {
			return []string{b.Name, "?", "?", "?", b.Error}
		}
		kind := "primary"
		if b.Secondary {
			kind = "secondary"
		}
		return []string{b.Name, kind, fmt.Sprintf("%d of %d", b.Hosts, b.MaxHosts), fmt.Sprint(b.Slots), strings.Join(b.LendsTo, " ")}
	})
	fmt.Println()
	table(slices.Concat(s.Hosts, s.Paused), "No hosts.", "HOST\tBROKER\tPLATFORM\tCPU\tSLOT MEMORY\tCOMMANDS\tBUSY SLOTS", hostCells)
	printNetworkTraffic(s.Brokers)
	fmt.Println()
	printJobs(s.Jobs)
}

// hostCells has a dash for what a host or broker of release 1 doesn't tell.
func hostCells(h wire.HostStatus) []string {
	if h.Browser {
		h.Platform = "browser"
	}
	cpu, memory := "-", "-"
	if h.CPU > 0 {
		cpu = fmt.Sprintf("%d%%", h.CPU)
	}
	if h.SlotMemory > 0 {
		memory = quantity.Bytes(h.SlotMemory)
	}
	return []string{h.Name, h.Broker, h.Platform, cpu, memory, cmp.Or(h.Commands, "-"), loadOf(h)}
}

func loadOf(h wire.HostStatus) string {
	load := fmt.Sprintf("%d of %d", h.Busy, h.Slots)
	if h.Pause != "" {
		load = "paused " + string(h.Pause)
	}
	if h.Frozen > 0 {
		load += fmt.Sprintf(", %d frozen", h.Frozen)
	}
	if h.Draining && h.Pause == "" {
		load += ", finishing"
	}
	if h.Benched {
		load += ", benched"
	}
	if h.Peers {
		load += ", direct links"
	}
	if h.Selective {
		load += ", for some researchers"
	}
	return load
}

func printJobs(jobs []wire.JobStatus) {
	table(jobs, "No jobs.", "JOB\tNAME\tPROGRAM\tCLIENT\tAGE\tSLOTS\tLEAVES\tDONE\tLEFT\tOLDEST PIECE\tSTATE", func(j wire.JobStatus) []string {
		name := "-"
		if j.Name != "" {
			name = fmt.Sprintf("%s #%d", j.Name, j.Number)
		}
		client := j.Client
		if j.Researcher != j.Owner {
			client = j.Researcher + " on " + client
		}
		if !j.Attached {
			client += " (away)"
		}
		oldest := "-"
		if len(j.Held) > 0 {
			oldest = seconds(j.Held[0].Seconds) + " on " + holderOf(j.Held[0])
		}
		return []string{
			cmp.Or(j.ID, "-"), name, j.Program, client,
			seconds(j.Seconds), fmt.Sprint(j.Slots), leavesOf(j), partDone(j), timeLeft(j), oldest, stateOf(j),
		}
	})
}

func holderOf(piece wire.Held) string {
	if piece.Frozen {
		return piece.By + ", frozen"
	}
	return piece.By
}

func leavesOf(j wire.JobStatus) string {
	if j.Ranks > 0 {
		return progress.Count(uint64(j.Ranks), "rank")
	}
	return fmt.Sprint(j.Leaves)
}

// partDone counts items where the job has them. In a tree the share is only an estimate.
func partDone(j wire.JobStatus) string {
	switch {
	case j.Ranks > 0 && j.State != home.Done:
		return "-"
	case j.Items > 0:
		finished := j.Reused + j.Leaves
		return fmt.Sprintf("%d of %d", finished-min(j.Failures, j.Leaves), j.Items)
	case j.State == home.Done:
		return "100%"
	}
	return fmt.Sprintf("%d%%", min(int(100*j.Share), 99))
}

func timeLeft(j wire.JobStatus) string {
	if j.SecondsLeft == 0 || j.State != "running" {
		return "-"
	}
	return seconds(j.SecondsLeft)
}

func stateOf(j wire.JobStatus) string {
	state := j.State
	switch {
	case j.State == home.Done && j.Failures > 1 && j.Failures >= max(j.Items, j.Leaves+j.Reused):
		state = fmt.Sprintf("all %d failed", j.Failures)
	case j.Failures > 0 && j.State != home.Failed:
		state += fmt.Sprintf(" with %d failed", j.Failures)
	}
	return strings.TrimSuffix(state+": "+j.Reason, ": ")
}
