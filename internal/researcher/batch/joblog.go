package batch

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/javelin/javelin/internal/protocol/plain"
	"github.com/javelin/javelin/internal/protocol/task"
	"github.com/javelin/javelin/internal/ui/values"
)

// jobLog is a table with a row for each task, in the order of their ends. A nil one writes nothing.
type jobLog struct {
	file  *os.File
	table *csv.Writer
}

// openJobLog separates the cells by tabs, unless the name says commas.
func openJobLog(name string) (*jobLog, error) {
	if name == "" {
		return nil, nil
	}
	file, err := os.Create(name)
	if err != nil {
		return nil, fmt.Errorf("--joblog: %w; give a file in a folder that you can write", err)
	}
	l := &jobLog{file: file, table: csv.NewWriter(file)}
	if !strings.EqualFold(filepath.Ext(name), ".csv") {
		l.table.Comma = '\t'
	}
	l.write("task", "outcome", "status", "host", "seconds", "command", "cause")
	return l, nil
}

// write leaves any error to flush.
func (l *jobLog) write(cells ...string) { _ = l.table.Write(cells) }

func (l *jobLog) add(f *finished) {
	if l == nil {
		return
	}
	var outcome, status, seconds, cause string
	switch {
	case f.failure != nil:
		outcome = "failed"
		cause = f.failure.Cause
	case f.isReused:
		outcome = "reused"
	default:
		outcome = "done"
	}
	if f.Status != task.NoStatus {
		status = strconv.Itoa(f.Status)
	}
	if f.Time > 0 {
		seconds = strconv.FormatFloat(f.Time.Seconds(), 'f', 3, 64)
	}
	cell := func(text string) string { return values.Inert(plain.Line(text, 2*shownText)) }
	l.write(strconv.Itoa(f.number), outcome, status, cell(f.Host), seconds, cell(f.head.Command), cell(cause))
}

func (l *jobLog) flush() error {
	if l == nil {
		return nil
	}
	l.table.Flush()
	if err := l.table.Error(); err != nil {
		return fmt.Errorf("--joblog: %w", err)
	}
	return nil
}

func (l *jobLog) close() error {
	if l == nil {
		return nil
	}
	return cmp.Or(l.flush(), l.file.Close())
}
