package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/javelin/javelin/internal/protocol/plain"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/researcher/campaign"
	"github.com/javelin/javelin/internal/researcher/clientdir"
	"github.com/javelin/javelin/internal/storage/history"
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

// withPast adds the jobs of brokers' histories, the newest last. Seconds is each one's age, as it is in a status.
func withPast(listed, past []wire.JobStatus) []wire.JobStatus {
	jobs := history.Merge(listed, past)
	slices.Reverse(jobs)
	for i, j := range jobs {
		if j.BeganAt != 0 {
			jobs[i].Seconds = int64(max(time.Since(time.UnixMilli(j.BeganAt)), 0) / time.Second)
		}
	}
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
	cmd := &cobra.Command{
		Use:   "jobs [NAME|ID|last]",
		Short: "List your jobs with the finished ones that are kept, or one job's failed and running items",
		Args:  atMostOneJob,
	}
	access := accessFlags(cmd, "the client's invite; without one, list the named jobs that ran on this machine alone")
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	withHistory := cmd.Flags().Bool("history", false, "also list the ended jobs whose results aren't kept, as the dashboard does")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		isOfOneJob := len(args) == 1 && args[0] != "all"
		if *withHistory && (isOfOneJob || !access.onNetwork()) {
			return errors.New("--history lists all your jobs on a network; give --invite or --dir, and no job's name")
		}
		if isOfOneJob {
			return showJob(cmd.Context(), access, args[0], *asJSON)
		}
		if !access.onNetwork() {
			return listLocal(cmd.Context(), *asJSON)
		}
		names, account, err := access.enter()
		if err != nil {
			return err
		}
		var more wire.Hello
		if *withHistory {
			more.History = &wire.HistoryMark{}
		}
		status, err := names.StatusWith(cmd.Context(), more)
		if err != nil {
			return err
		}
		jobs := ownJobs(status, names.Member.Peer)
		warnOfSilence(status, jobs, account)
		if *withHistory {
			jobs = withPast(jobs, status.History.Jobs)
		}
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

// localName is a name of this machine's, with its jobs. Its JSON is public.
type localName struct {
	clientdir.LocalJob
	Jobs []wire.JobStatus `json:"jobs"`
}

func listLocal(ctx context.Context, asJSON bool) error {
	folders, err := clientdir.LocalJobs()
	if err != nil {
		return err
	}
	jobs := []localName{}
	for _, folder := range folders {
		name := localName{LocalJob: folder, Jobs: []wire.JobStatus{}}
		err := lookAtLocal(ctx, folder, func(c *campaign.Campaign) error {
			name.Jobs = c.Jobs
			return nil
		})
		if err != nil {
			fmt.Fprintln(os.Stderr, "javelin:", plain.Line(err.Error(), 500))
		}
		jobs = append(jobs, name)
	}
	if asJSON {
		return printJSON(jobs)
	}
	const none = "No named jobs on this machine. For a network's, give --invite or --dir."
	table(jobs, none, "NAME\tLAST RUN\tJOBS\tDONE\tLEFT\tSTATE\tFOLDER", localName.cells)
	return nil
}

// cells describe the last of the name's jobs, with the failures of all.
func (n localName) cells() []string {
	if len(n.Jobs) == 0 {
		return []string{n.Name, n.Used.Format(time.DateTime), "0", "-", "-", "-", n.Dir}
	}
	last := slices.MaxFunc(n.Jobs, func(a, b wire.JobStatus) int { return cmp.Compare(a.Number, b.Number) })
	done := partDone(last)
	last.Failures = 0
	for _, j := range n.Jobs {
		last.Failures += j.Failures
	}
	return []string{n.Name, n.Used.Format(time.DateTime), fmt.Sprint(len(n.Jobs)), done, timeLeft(last), stateOf(last), n.Dir}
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
	cmd := &cobra.Command{Use: "cancel NAME|ID|last|all", Short: "End a job, and delete what is kept of it", Args: oneJob}
	access := accessFlags(cmd, "the client's invite; without one, delete a named job that ran on this machine alone")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		cancel := cancelLocal
		if access.onNetwork() {
			cancel = access.cancel
		}
		found, err := cancel(args[0])
		if err == nil && !found && args[0] != "all" {
			err = errNoJob(args[0])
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
	chosen, err := chooseOwners(own, selector)
	if err != nil {
		return true, err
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

func oneJob(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("give one job, as in `%s primes`; `javelin jobs` lists yours", cmd.CommandPath())
	}
	return nil
}

func atMostOneJob(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	return oneJob(cmd, args)
}
