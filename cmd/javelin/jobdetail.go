package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/javelin/javelin/internal/protocol/plain"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/researcher/campaign"
	"github.com/javelin/javelin/internal/ui/values"
)

// shownItems is how many failed items, and how many running ones, a table has. JSON has all.
const shownItems = 200

// jobDetail is what `javelin jobs NAME` shows. Its JSON is public.
type jobDetail struct {
	Jobs    []wire.JobStatus `json:"jobs"`
	Failed  []failedItem     `json:"failed"`
	Running []runningItem    `json:"running"`
}

type failedItem struct {
	Job int `json:"job"`
	// Index is -1 for a piece that is no item.
	Index  int    `json:"index"`
	Piece  string `json:"piece"`
	Host   string `json:"host"`
	Cause  string `json:"cause"`
	Stderr string `json:"stderr,omitempty"`
}

type runningItem struct {
	Job   int `json:"job"`
	Index int `json:"index"`
	// Among is over one for short items, of which the slot is on some one from Index on.
	Among   int             `json:"among"`
	Item    json.RawMessage `json:"item,omitempty"`
	Host    string          `json:"host"`
	Seconds int64           `json:"seconds"`
}

func showJob(ctx context.Context, access *access, selector string, asJSON bool) error {
	var detail *jobDetail
	err := access.withCampaign(selector, func(c *campaign.Campaign) error {
		detail = &jobDetail{Jobs: c.Jobs, Failed: []failedItem{}, Running: []runningItem{}}
		if len(c.Jobs) == 1 && c.Jobs[0].Name == "" {
			detail.addLastErrors(c.Jobs[0]) // nothing more is kept of an unnamed job
			return nil
		}
		items, err := c.Items(ctx)
		detail.addItems(items)
		return err
	})
	switch {
	case detail == nil:
		return err
	case asJSON:
		return errors.Join(printJSON(detail), err)
	}
	detail.print()
	return err
}

func (d *jobDetail) addLastErrors(job wire.JobStatus) {
	for _, e := range job.Errors {
		d.Failed = append(d.Failed, failedItem{Job: 1, Index: campaign.NoIndex, Piece: e.Piece, Host: e.Host, Cause: e.Cause})
	}
}

func (d *jobDetail) addItems(items *campaign.Items) {
	for _, f := range items.Failures {
		d.Failed = append(d.Failed, failedItem{f.Job, f.Index, f.Piece, f.Host, f.Why(), f.Stderr})
	}
	printer := values.NewPrinter(items.Fields)
	for _, r := range items.Running {
		running := runningItem{Job: r.Job, Index: r.Index, Among: r.Count, Host: r.Host, Seconds: r.Seconds}
		if r.Item != nil {
			running.Item = printer.AppendJSON(nil, r.Item)
		}
		d.Running = append(d.Running, running)
	}
}

func (d *jobDetail) print() {
	printJobs(d.Jobs)
	fmt.Println()
	shortTable(d.Failed, "No item has failed.", "FAILED\tITEM\tHOST\tCAUSE", func(f failedItem) []string {
		return []string{d.place(f.Job, f.Index), plain.Line(cmp.Or(f.Piece, "the job"), 60), cmp.Or(f.Host, "-"), f.Cause}
	})
	if len(d.Running) > 0 {
		fmt.Println()
		shortTable(d.Running, "", "RUNNING\tITEM\tHOST\tFOR", func(r runningItem) []string {
			place := d.place(r.Job, r.Index)
			if r.Among > 1 {
				place += fmt.Sprintf(", or one of the next %d", r.Among-1)
			}
			return []string{place, plain.Line(cmp.Or(string(r.Item), "-"), 60), r.Host, seconds(r.Seconds)}
		})
	}
	d.printHeld()
}

// printHeld stands in for the running items of the jobs that have pieces and no items.
func (d *jobDetail) printHeld() {
	var held []wire.Held
	for _, job := range d.Jobs {
		if job.Items == 0 || job.Name == "" {
			held = append(held, job.Held...)
		}
	}
	if len(held) > 0 {
		fmt.Println()
		table(held, "", "OLDEST PIECES ON\tFOR", func(h wire.Held) []string { return []string{holderOf(h), seconds(h.Seconds)} })
	}
}

func (d *jobDetail) place(job, index int) string {
	place := "-"
	if index != campaign.NoIndex {
		place = fmt.Sprint(index)
	}
	if len(d.Jobs) > 1 {
		place += fmt.Sprint(" in #", job)
	}
	return place
}

func shortTable[T any](rows []T, none, header string, cellsOf func(T) []string) {
	table(rows[:min(len(rows), shownItems)], none, header, cellsOf)
	if more := len(rows) - shownItems; more > 0 {
		fmt.Printf("… and %d more, which --json lists\n", more)
	}
}
