package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxLine = 1 << 20

// table reads a point from each row of a file.
type table struct {
	// headings is "yes" or "no" if the user has said whether the first row has them.
	headings string

	// names are those of the points' coordinates, and notes say which columns are left out.
	names, notes []string

	above     []string // the last two lines above the points, the nearer first
	separator string
	columns   []column // nil until the first point
	point     []float64
	numbers   numberReader
}

func (t *table) filePoints(path string) points {
	return func(each func([]float64) error) error {
		f, err := os.Open(path)
		if err != nil {
			return err
		}
		defer f.Close()
		if err := t.read(transform.NewReader(f, unicode.BOMOverride(transform.Nop)), each); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		return nil
	}
}

func (t *table) read(r io.Reader, each func([]float64) error) error {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, maxLine)
	lines.Split(anyLineEnd)
	line := 1
	for ; lines.Scan(); line++ {
		isPoint, err := t.readLine(lines.Text(), line)
		if err != nil {
			return fmt.Errorf("line %d: %w", line, err)
		}
		if !isPoint {
			continue
		}
		if err := each(t.point); err != nil {
			return err
		}
	}
	switch {
	case errors.Is(lines.Err(), bufio.ErrTooLong):
		return fmt.Errorf("line %d is over 1 MiB; put each point on a line of its own", line)
	case lines.Err() != nil:
		return lines.Err()
	case t.columns == nil:
		return errors.New("it has no row of numbers; put each point on a line, such as 1.5,2")
	}
	return t.numbers.doubt()
}

// readLine leaves a point in t.point, unless the line is blank, a note, or above the points.
func (t *table) readLine(text string, line int) (isPoint bool, err error) {
	if t.columns == nil {
		t.separator = separatorOf(text)
	}
	cells := cellsOf(text, t.separator)
	// A note needs its space, since a spreadsheet's errors start with # too.
	if len(cells) == 0 || strings.HasPrefix(text, "# ") {
		return false, nil
	}
	if t.columns == nil && t.isHeading(cells) {
		t.above = append([]string{text}, t.above[:min(len(t.above), 1)]...)
		return false, nil
	}
	if t.columns == nil {
		if err := t.chooseColumns(cells, emptyCellsAtEnd(text, t.separator)); err != nil {
			return false, err
		}
	}
	return true, t.readPoint(cells, line)
}

func (t *table) isHeading(cells []string) bool {
	switch {
	case t.headings == "no":
		return false
	case t.headings == "yes" && t.above == nil && len(cells) > 1:
		return true
	case len(cells) > 2 && cells[0] == "" && cells[1] == "0" && counts(cells[1:]):
		return true // as pandas writes columns that have no names
	}
	return !slices.ContainsFunc(cells, func(cell string) bool { return startsAsNumber(cell) || cell == "NA" })
}

func (t *table) readPoint(cells []string, line int) error {
	// Only a column that is left out may be empty at the end of a row.
	for len(cells) < len(t.columns) && t.columns[len(cells)] == labels {
		cells = append(cells, "")
	}
	if len(cells) != len(t.columns) {
		return fmt.Errorf("it has %d values, not %d; give each point as many as the first", len(cells), len(t.columns))
	}
	t.point = t.point[:0]
	for i, cell := range cells {
		if t.columns[i] == rowNames || t.columns[i] == labels && !startsAsNumber(cell) {
			continue
		}
		x, isNumber := t.numbers.read(cell, line)
		switch {
		case t.columns[i] == labels && isNumber:
			return fmt.Errorf("value %d, %.40q, is a number, but the first point has none there; "+
				"mend that point, remove the column, or give -headings yes if that row has the headings", i+1, cell)
		case t.columns[i] == labels:
		case !isNumber:
			return fmt.Errorf("value %d, %.40q, is not a number up to 1e100; write numbers like 1234.5, "+
				"remove rows with gaps, or give -headings yes if this row has the headings", i+1, cell)
		default:
			t.point = append(t.point, x)
		}
	}
	return nil
}

func anyLineEnd(data []byte, atEOF bool) (advance int, line []byte, err error) {
	if i := bytes.IndexAny(data, "\r\n"); i >= 0 && i+1 < len(data) && data[i] == '\r' && data[i+1] != '\n' {
		return i + 1, data[:i], nil
	}
	return bufio.ScanLines(data, atEOF)
}
