package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"strconv"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/javelin/javelin/internal/protocol/plain"
	"github.com/javelin/javelin/internal/researcher/campaign"
	"github.com/javelin/javelin/internal/ui/progress"
	"github.com/javelin/javelin/internal/ui/values"
)

// maxColumns is more than a spreadsheet shows well. A map with a new key in each result would pass it.
const maxColumns = 4096

func resultsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "results NAME|ID|last",
		Short: "Print a named job's kept results, also while it runs, and write its tasks' files",
		Args:  oneJob,
	}
	access := accessFlags(cmd, "the client's invite; without one, read a named job that ran on this machine alone")
	cmd.Flags().Bool("json", false, "print a line of JSON for each result, as is usual for a Go program's, and write no files")
	asCSV := cmd.Flags().Bool("csv", false, "print a table, which the results must have no lists for")
	all := cmd.Flags().Bool("all", false, "print those of every run and version, and not only of the latest run's items")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var results *campaign.Results
		var numbered, isDelivered bool
		readErr := access.withCampaign(args[0], func(c *campaign.Campaign) (err error) {
			numbered = hasSeveralJobs(c)
			results, err = c.Results(cmd.Context())
			isDelivered = results.Commands != nil && !*asCSV && !*all && !cmd.Flags().Changed("json")
			if isDelivered {
				return errors.Join(err, c.Deliver(cmd.Context(), results, os.Stdout, os.Stderr), results.Close())
			}
			return err
		})
		if results == nil || isDelivered {
			return readErr
		}
		sheet := resultSheet{printer: values.NewPrinter(results.Fields), results: results.Latest(), numbered: numbered}
		if *all {
			sheet.results = results.All()
		}
		if results.Commands != nil {
			sheet.printer = values.NewPrinter(campaign.TaskFields)
			sheet.results = tasksAsValues(sheet.results)
		}
		sheet.results = untilDone(cmd.Context(), sheet.results)
		printed, printErr := sheet.print(*asCSV)
		isWhole := printErr == nil && cmd.Context().Err() == nil
		if missing := results.Asked() - printed; missing > 0 && isWhole && !*all {
			fmt.Fprintf(os.Stderr, "javelin: %s left out, with no result so far; `javelin jobs %s` lists the failed and the running\n",
				progress.Count(uint64(missing), "item"), plain.Line(args[0], 100))
		}
		if others := results.Len() - printed; others > 0 && isWhole {
			fmt.Fprintf(os.Stderr, "javelin: --all prints %s of earlier runs too\n", progress.Count(uint64(others), "result"))
		}
		return errors.Join(readErr, printErr, results.Close(), context.Cause(cmd.Context()))
	}
	return cmd
}

func tasksAsValues(tasks iter.Seq[campaign.Result]) iter.Seq[campaign.Result] {
	return func(yield func(campaign.Result) bool) {
		for r := range tasks {
			if !yield(campaign.AsValues(r)) {
				return
			}
		}
	}
}

// untilDone lets Ctrl-C end a long list.
func untilDone[T any](ctx context.Context, list iter.Seq[T]) iter.Seq[T] {
	return func(yield func(T) bool) {
		for element := range list {
			if ctx.Err() != nil || !yield(element) {
				return
			}
		}
	}
}

// resultSheet is some results, and how to show them.
type resultSheet struct {
	printer *values.Printer
	// results may be read twice.
	results iter.Seq[campaign.Result]
	// numbered says to give each result's job.
	numbered bool
}

func (s resultSheet) print(asCSV bool) (printed int, err error) {
	out := bufio.NewWriter(os.Stdout)
	if asCSV {
		printed, err = s.writeCSV(out, term.IsTerminal(int(os.Stdout.Fd())))
	} else {
		printed, err = s.writeJSON(out)
	}
	return printed, cmp.Or(err, out.Flush())
}

func (s resultSheet) writeJSON(out io.Writer) (printed int, err error) {
	var line []byte
	for r := range s.results {
		line = append(line[:0], '{')
		if r.Job > 0 {
			line = fmt.Appendf(line, `"job":%d,`, r.Job)
		}
		if r.Index != campaign.NoIndex {
			line = fmt.Appendf(line, `"index":%d,`, r.Index)
		}
		if r.Item != nil {
			line = append(s.printer.AppendJSON(append(line, `"item":`...), r.Item), ',')
		}
		line = s.printer.AppendJSON(append(line, `"result":`...), r.Value)
		if r.CutShort {
			line = append(line, `,"cut_short":true`...)
		}
		line = append(line, "}\n"...)
		if _, err := out.Write(line); err != nil {
			return printed, err
		}
		printed++
	}
	return printed, nil
}

func (s resultSheet) cellsOf(r campaign.Result) (cells []values.Cell, err error) {
	if s.numbered && r.Job > 0 {
		cells = append(cells, values.Cell{Column: "job", Text: strconv.Itoa(r.Job)})
	}
	if r.Index != campaign.NoIndex {
		cells = append(cells, values.Cell{Column: "index", Text: strconv.Itoa(r.Index)})
	}
	if r.Item != nil {
		cells = s.printer.AppendLabel(cells, "item", r.Item)
	}
	cells, err = s.printer.AppendCells(cells, "result", r.Value)
	if err != nil {
		return nil, fmt.Errorf("the results aren't flat, since %w; leave out --csv to get JSON", err)
	}
	if r.CutShort {
		cells = append(cells, values.Cell{Column: "cut_short", Text: "true"})
	}
	return cells, nil
}

// columns returns the headings of all results, and the place of each.
func (s resultSheet) columns() (headings []string, places map[string]int, err error) {
	places = map[string]int{}
	for r := range s.results {
		cells, err := s.cellsOf(r)
		if err != nil {
			return nil, nil, err
		}
		for _, cell := range cells {
			if _, known := places[cell.Column]; !known {
				places[cell.Column] = len(headings)
				headings = append(headings, cell.Column)
			}
		}
		if len(headings) > maxColumns {
			return nil, nil, fmt.Errorf("the results would take over %d columns; leave out --csv to get JSON", maxColumns)
		}
	}
	return headings, places, nil
}

// writeCSV prints nothing unless all results are flat.
func (s resultSheet) writeCSV(out io.Writer, forTerminal bool) (printed int, err error) {
	headings, places, err := s.columns()
	if err != nil || len(headings) == 0 {
		return 0, err
	}
	table := csv.NewWriter(out)
	write := func(row []string) error {
		for i := range row {
			if forTerminal {
				row[i] = plain.Text(row[i])
			}
		}
		return table.Write(row)
	}
	if err := write(headings); err != nil {
		return 0, err
	}
	row := make([]string, len(headings))
	for r := range s.results {
		cells, _ := s.cellsOf(r) // columns has seen them all
		clear(row)
		for _, cell := range cells {
			row[places[cell.Column]] = cell.Text
		}
		if err := write(row); err != nil {
			return printed, err
		}
		printed++
	}
	table.Flush()
	return printed, table.Error()
}
