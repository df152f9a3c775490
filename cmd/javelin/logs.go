package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/plain"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/researcher/campaign"
	"github.com/javelin/javelin/internal/ui/progress"
	"github.com/javelin/javelin/internal/ui/values"
)

const (
	followEvery = 500 * time.Millisecond
	// Following ends when no job has run at so many looks in a row, since a program may be about to start its next.
	quietLooks = 3
)

// logReader is `javelin logs`.
type logReader struct {
	access         *access
	selector       string
	item           int
	follow, asJSON bool

	log campaign.Log
	// found are the jobs of the last look, if that went well.
	found *campaign.Campaign
	// numbered says to give each line's job.
	numbered bool
}

func logsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "logs NAME|ID|last",
		Short: "Print what a named job's pieces have printed, by item and host",
		Args:  oneJob,
	}
	r := &logReader{}
	r.access = accessFlags(cmd, "the client's invite; without one, read a named job that ran on this machine alone")
	cmd.Flags().IntVar(&r.item, "item", 0, "print only what the item with this `index` may have printed; items count from 0, and tasks from 1")
	cmd.Flags().BoolVarP(&r.follow, "follow", "f", false, "go on printing until the job has ended")
	cmd.Flags().BoolVar(&r.asJSON, "json", false, "print each line as JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		r.selector = args[0]
		if !cmd.Flags().Changed("item") {
			r.item = campaign.NoIndex
		} else if r.item < 0 {
			return errors.New("--item counts from 0")
		}
		return r.run(cmd.Context())
	}
	return cmd
}

func (r *logReader) run(ctx context.Context) error {
	var lastErr string
	for quiet, looks := 0, 0; ; looks++ {
		texts, runs, err := r.look(ctx)
		switch {
		case ctx.Err() != nil:
			return nil
		case err != nil && (!r.follow || looks == 0 || errors.Is(err, errNoSuchJob)):
			return errors.Join(r.print(texts), err)
		case err != nil && err.Error() != lastErr:
			lastErr = err.Error()
			fmt.Fprintln(os.Stderr, "javelin: trying again:", plain.Line(lastErr, 500))
		case err == nil:
			r.numbered = r.numbered || slices.ContainsFunc(texts, func(text campaign.Text) bool { return text.Job > 1 })
			if err := r.print(texts); err != nil {
				return err
			}
			quiet++
			if runs {
				quiet = 0
			}
		}
		if !r.follow || quiet == quietLooks || looks == 0 && !runs {
			return nil
		}
		select {
		case <-ctx.Done():
		case <-time.After(followEvery):
		}
	}
}

// look finds the name's jobs anew if it can't read those that it had. They may have moved, or their program has ended
// and taken its embedded network with it.
func (r *logReader) look(ctx context.Context) (texts []campaign.Text, runs bool, err error) {
	if r.found != nil {
		texts, runs, err = r.log.Next(ctx, r.found)
		if err == nil {
			return texts, runs, nil
		}
	}
	r.found = nil
	err = r.access.withCampaign(r.selector, func(c *campaign.Campaign) error {
		r.numbered = hasSeveralJobs(c)
		r.found = c
		texts, runs, err = r.log.Next(ctx, c)
		runs = runs && slices.ContainsFunc(c.Jobs, func(j wire.JobStatus) bool { return !j.Ended() })
		return err
	})
	return texts, runs, err
}

func (r *logReader) print(texts []campaign.Text) error {
	out := bufio.NewWriter(os.Stdout)
	for _, text := range texts {
		if loss := describeLoss(text); loss != "" {
			_ = out.Flush() // the last one reports any error
			fmt.Fprintln(os.Stderr, "javelin:", loss)
		}
		if r.item != campaign.NoIndex && (r.item < text.First || r.item > text.Last) {
			continue
		}
		for line := range strings.Lines(text.Text) {
			line = strings.TrimRight(line, "\r\n")
			if r.asJSON {
				fmt.Fprintf(out, "%s\n", lineAsJSON(text, line))
			} else {
				// A carriage return starts a line too, which must not pass for another item's.
				prefix := r.prefixOf(text)
				fmt.Fprintln(out, prefix+strings.ReplaceAll(plain.Text(line), "\n", "\n"+prefix))
			}
		}
	}
	return out.Flush()
}

func describeLoss(text campaign.Text) string {
	switch {
	case text.Lost:
		return fmt.Sprintf("the earlier text of job %d is gone, since a job keeps only its last %s to %s",
			text.Job, limit.MiB(limit.KeptText), limit.MiB(2*limit.KeptText))
	case text.Dropped > 0:
		return progress.Count(text.Dropped, "byte") + " came too fast or with no link, and were dropped here"
	}
	return ""
}

func (r *logReader) prefixOf(text campaign.Text) string {
	var where []string
	if r.numbered {
		where = append(where, fmt.Sprint("job ", text.Job))
	}
	switch text.First {
	case campaign.NoIndex:
	case text.Last:
		where = append(where, fmt.Sprint("item ", text.First))
	default:
		where = append(where, fmt.Sprintf("one of items %d-%d", text.First, text.Last))
	}
	if text.Host != "" {
		where = append(where, "on "+plain.Line(text.Host, 80))
	}
	return "[" + strings.Join(where, " ") + "] "
}

func lineAsJSON(text campaign.Text, line string) []byte {
	out := fmt.Appendf(nil, `{"job":%d,`, text.Job)
	switch text.First {
	case campaign.NoIndex:
	case text.Last:
		out = fmt.Appendf(out, `"index":%d,`, text.First)
	default:
		out = fmt.Appendf(out, `"among":[%d,%d],`, text.First, text.Last)
	}
	out = values.AppendString(append(out, `"host":`...), text.Host)
	out = values.AppendString(append(out, `,"text":`...), line)
	return append(out, '}')
}
