package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/javelin/javelin/bns"
	"github.com/javelin/javelin/internal/home"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/researcher/campaign"
	"github.com/javelin/javelin/internal/researcher/clientdir"
	"github.com/javelin/javelin/internal/researcher/embedded"
)

var errNoSuchJob = errors.New("you have no job")

func errNoJob(selector string) error {
	return fmt.Errorf("%w %q; `javelin jobs`, with the same invite as the program, lists yours, and an operator gives --dir",
		errNoSuchJob, selector)
}

// withCampaign calls use with all jobs that have the name of the one that a selector means.
func (a *access) withCampaign(selector string, use func(*campaign.Campaign) error) error {
	ctx := a.cmd.Context()
	if selector == "all" {
		return errors.New("give one job's name or id, or last; `javelin jobs` lists them")
	}
	if !a.onNetwork() {
		return withLocalCampaign(ctx, selector, use)
	}
	names, account, err := a.enter()
	if err != nil {
		return err
	}
	status, err := names.Status(ctx)
	if err != nil {
		return err
	}
	own := ownJobs(status, names.Member.Peer)
	if !a.hasWarned {
		warnOfSilence(status, own, account)
		a.hasWarned = true
	}
	chosen, err := chooseOwners(own, selector)
	if err != nil {
		return err
	}
	isSilent := func(b wire.BrokerStatus) bool { return b.Error != "" }
	if len(chosen) == 0 && (len(status.Brokers) == 0 || slices.ContainsFunc(status.Brokers, isSilent)) {
		return fmt.Errorf("no broker that answers has a job %q of yours; try again when all are back", selector)
	}
	if len(chosen) == 0 {
		return errNoJob(selector)
	}
	if first := chosen[0]; first.Name != "" {
		chosen = slices.DeleteFunc(own, func(j wire.JobStatus) bool { return j.Name != first.Name || j.Owner != first.Owner })
	}
	return use(&campaign.Campaign{Names: names, Jobs: chosen})
}

func withLocalCampaign(ctx context.Context, selector string, use func(*campaign.Campaign) error) error {
	jobs, err := clientdir.LocalJobs()
	if err != nil {
		return err
	}
	chosen := choose(jobs, selector, func(j clientdir.LocalJob) bool { return j.Name == selector })
	if len(chosen) == 0 {
		return errNoJob(selector)
	}
	return lookAtLocal(ctx, chosen[0], use)
}

func lookAtLocal(ctx context.Context, job clientdir.LocalJob, use func(*campaign.Campaign) error) error {
	return embedded.Look(ctx, job, func(names *bns.Client, programRuns bool) error {
		status, err := names.Status(ctx)
		if err != nil {
			return err
		}
		// With no network, a job computes only while its program runs.
		for i, j := range status.Jobs {
			if !programRuns && !j.Ended() {
				status.Jobs[i].State = home.Stopped
				status.Jobs[i].Reason = ""
				status.Jobs[i].Held = []wire.Held{}
			}
		}
		return use(&campaign.Campaign{Names: names, Jobs: status.Jobs})
	})
}

// chooseOwners is choose, for a selector that must mean one client's jobs.
func chooseOwners(jobs []wire.JobStatus, selector string) ([]wire.JobStatus, error) {
	chosen := choose(slices.Clone(jobs), selector, func(j wire.JobStatus) bool {
		return j.ID == selector || j.Name == selector && j.Name != ""
	})
	if selector != "all" && slices.ContainsFunc(chosen, func(j wire.JobStatus) bool { return j.Owner != chosen[0].Owner }) {
		return nil, fmt.Errorf("several clients have a job named %q; give its id, which `javelin jobs` shows", selector)
	}
	return chosen, nil
}

// hasSeveralJobs reports whether a name's jobs must be told apart by their numbers.
func hasSeveralJobs(c *campaign.Campaign) bool {
	return slices.ContainsFunc(c.Jobs, func(j wire.JobStatus) bool { return j.Number > 1 })
}
