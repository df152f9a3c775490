package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/javelin/javelin/internal/protocol/plain"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/researcher/clientdir"
	"github.com/javelin/javelin/internal/transport/identity"
)

// onNetwork reports whether a command is about a network's jobs. As for a client
// program, it is otherwise about the named jobs that ran on this machine alone.
func (a *access) onNetwork() bool { return a.invite() != "" || a.cmd.Flags().Changed("dir") }

// ownJobs returns a client's jobs, or all for an operator, the newest last.
func ownJobs(status wire.Status, self identity.Peer) []wire.JobStatus {
	jobs := slices.DeleteFunc(status.Jobs, func(j wire.JobStatus) bool { return j.Owner != self.ID && self.Role != identity.Broker })
	slices.SortStableFunc(jobs, func(a, b wire.JobStatus) int { return cmp.Compare(b.Seconds, a.Seconds) })
	return jobs
}

// warnOfSilence names the brokers whose jobs are missing from status.
func warnOfSilence(status wire.Status, own []wire.JobStatus, account clientdir.Account) {
	for _, b := range status.Brokers {
		if b.Error != "" {
			fmt.Fprintln(os.Stderr, "javelin: jobs may be missing here:", plain.Line(b.Error, 500))
		}
	}
	for name, home := range account.Homes() {
		isHome := func(b wire.BrokerStatus) bool {
			return b.Error == "" && (b.ID == home.ID || home.ID == "" && b.Name == home.Address)
		}
		isListed := slices.ContainsFunc(own, func(j wire.JobStatus) bool { return j.Name == name })
		if !isListed && !slices.ContainsFunc(status.Brokers, isHome) {
			fmt.Fprintf(os.Stderr, "javelin: %s, the home of %q, doesn't answer; its job goes on if it returns, and can be cancelled then\n", plain.Line(home.Address, 300), name)
		}
	}
}

func jobsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "jobs", Short: "List your jobs, with the finished ones that are kept", Args: noArgs}
	access := accessFlags(cmd, "the client's invite; without one, list the named jobs that ran on this machine alone")
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if !access.onNetwork() {
			return listLocal(*asJSON)
		}
		names, account, err := access.enter()
		if err != nil {
			return err
		}
		status, err := names.Status(cmd.Context())
		if err != nil {
			return err
		}
		jobs := ownJobs(status, names.Member.Peer)
		warnOfSilence(status, jobs, account)
		if others := account.Elsewhere(); len(others) > 0 {
			fmt.Fprintln(os.Stderr, "javelin: these were started with another invite, and only that one reaches them:", plain.Line(strings.Join(others, ", "), 500))
		}
		if *asJSON {
			return printJSON(jobs)
		}
		printJobs(jobs)
		return nil
	}
	return cmd
}

func listLocal(asJSON bool) error {
	jobs, err := clientdir.LocalJobs()
	if err != nil {
		return err
	}
	if asJSON {
		return printJSON(jobs)
	}
	table(jobs, "No named jobs on this machine. For a network's, give --invite or --dir.", "NAME\tLAST RUN\tFOLDER", func(j clientdir.LocalJob) []string {
		return []string{j.Name, j.Used.Format(time.DateTime), j.Dir}
	})
	return nil
}

// choose returns the jobs that a selector means. Jobs come newest last.
func choose[T any](jobs []T, selector string, matches func(T) bool) []T {
	switch selector {
	case "all":
		return jobs
	case "last":
		return jobs[max(len(jobs)-1, 0):]
	}
	return slices.DeleteFunc(jobs, func(j T) bool { return !matches(j) })
}

func cancelCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "cancel NAME|ID|last|all", Short: "End a job, and delete what is kept of it", Args: cobra.ExactArgs(1)}
	access := accessFlags(cmd, "the client's invite; without one, delete a named job that ran on this machine alone")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		cancel := cancelLocal
		if access.onNetwork() {
			cancel = access.cancel
		}
		found, err := cancel(args[0])
		if err == nil && !found && args[0] != "all" {
			err = fmt.Errorf("you have no job %q; `javelin jobs`, with the same invite as the program, lists yours, and an operator gives --dir", args[0])
		}
		return err
	}
	return cmd
}

func cancelLocal(selector string) (found bool, err error) {
	jobs, err := clientdir.LocalJobs()
	for _, j := range choose(jobs, selector, func(j clientdir.LocalJob) bool { return j.Name == selector }) {
		if err := clientdir.Remove(j.Dir); err != nil {
			return true, fmt.Errorf("job %q: %w", j.Name, err)
		}
		found = true
		fmt.Println("cancelled", plain.Line(j.Name, 64))
	}
	return found, err
}

func (a *access) cancel(selector string) (found bool, err error) {
	names, account, err := a.enter()
	if err != nil {
		return false, err
	}
	status, err := names.Status(a.cmd.Context())
	if err != nil {
		return false, err
	}
	own := ownJobs(status, names.Member.Peer)
	warnOfSilence(status, own, account)
	chosen := choose(slices.Clone(own), selector, func(j wire.JobStatus) bool {
		return j.ID == selector || j.Name == selector && j.Name != ""
	})
	if selector != "all" && slices.ContainsFunc(chosen, func(j wire.JobStatus) bool { return j.Owner != chosen[0].Owner }) {
		return true, fmt.Errorf("several clients have a job named %q; cancel by id, which `javelin jobs` shows", selector)
	}
	for _, j := range chosen {
		conn, _, refusal := names.Greet(a.cmd.Context(), j.Broker, &wire.Hello{Cancel: wire.JobID(j.ID)})
		if refusal != nil {
			err = errors.Join(err, refusal)
			continue
		}
		_ = conn.Close()
		fmt.Println("cancelled", plain.Line(j.ID+" "+j.Name, 100))
		own = slices.DeleteFunc(own, func(other wire.JobStatus) bool { return other.ID == j.ID })
		if !slices.ContainsFunc(own, func(other wire.JobStatus) bool { return other.Name == j.Name }) {
			account.ForgetHome(j.Name)
		}
	}
	if len(chosen) > 0 {
		return true, err
	}
	hadHome := account.ForgetHome(selector)
	if hadHome {
		fmt.Println("no job was cancelled, but the name", selector, "is free to start anew")
	}
	return hadHome, nil
}
