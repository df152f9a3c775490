package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/javelin/javelin/bns"
	"github.com/javelin/javelin/internal/identity"
	"github.com/javelin/javelin/internal/plain"
	"github.com/javelin/javelin/internal/wire"
)

func statusCommand() *cobra.Command {
	var dir string
	cmd := &cobra.Command{Use: "status", Short: "Show the network's brokers, hosts and jobs", Args: cobra.NoArgs}
	invite := inviteFlag(cmd, "any invite to the network")
	dirFlag(cmd, &dir, "bns", "the name service's `folder`, used in place of an invite")
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		word := invite()
		if word == "" || cmd.Flags().Changed("dir") && !cmd.Flags().Changed("invite") {
			own, err := bns.Invite(dir, identity.Client)
			if err != nil {
				return fmt.Errorf("no invite in --invite or JAVELIN_INVITE, and %w", err)
			}
			word = own.Word()
		}
		status, err := fetchStatus(cmd.Context(), word)
		if err != nil {
			return err
		}
		if !*asJSON {
			return printStatus(os.Stdout, status)
		}
		out := json.NewEncoder(os.Stdout)
		out.SetIndent("", "  ")
		return out.Encode(status)
	}
	return cmd
}

func fetchStatus(ctx context.Context, invite string) (wire.Status, error) {
	names, err := bns.Enrol(ctx, bns.Enrolment{Invite: invite})
	if err != nil {
		return wire.Status{}, err
	}
	return names.Status(ctx)
}

func printStatus(out io.Writer, s wire.Status) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	table(w, s.Brokers, "No brokers.", "BROKER\tHOSTS\tSLOTS\t", func(b wire.BrokerStatus) []string {
		if b.Error != "" {
			return []string{b.Name, "?", "?", b.Error}
		}
		return []string{b.Name, fmt.Sprintf("%d of %d", b.Hosts, b.MaxHosts), fmt.Sprint(b.Slots), ""}
	})
	fmt.Fprintln(w)
	table(w, s.Hosts, "No hosts.", "HOST\tBROKER\tPLATFORM\tBUSY SLOTS", func(h wire.HostStatus) []string {
		return []string{h.Name, h.Broker, h.Platform, fmt.Sprintf("%d of %d", h.Busy, h.Slots)}
	})
	fmt.Fprintln(w)
	table(w, s.Jobs, "No jobs.", "JOB\tPROGRAM\tCLIENT\tAGE\tSLOTS\tLEAVES\tSTEALS\tRE-QUEUED\tSTATE", func(j wire.JobStatus) []string {
		return []string{
			j.ID, j.Program, j.Client, (time.Duration(j.Seconds) * time.Second).String(), fmt.Sprint(j.Slots),
			fmt.Sprint(j.Leaves), fmt.Sprint(j.Steals), fmt.Sprint(j.Requeued), strings.TrimSuffix(j.State+": "+j.Reason, ": "),
		}
	})
	return w.Flush()
}

func table[T any](w io.Writer, rows []T, none, header string, cellsOf func(T) []string) {
	if len(rows) == 0 {
		header = none
	}
	fmt.Fprintln(w, header)
	for _, row := range rows {
		cells := cellsOf(row)
		for i := range cells {
			cells[i] = plain.Line(cells[i], 200)
		}
		fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
}
