package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxLine = 1 << 20

func filePoints(path string) points {
	return func(each func([]float64) error) error {
		f, err := os.Open(path)
		if err != nil {
			return err
		}
		defer f.Close()
		if err := readTable(transform.NewReader(f, unicode.BOMOverride(transform.Nop)), each); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		return nil
	}
}

// readTable takes a point from each row. Rows above the first that has a number are headings.
func readTable(r io.Reader, each func([]float64) error) error {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, maxLine)
	lines.Split(anyLineEnd)
	var point []float64
	var separator string
	line := 1
	for ; lines.Scan(); line++ {
		if point == nil {
			separator = separatorOf(lines.Text())
		}
		cells := cellsOf(lines.Text(), separator)
		// A note needs its space, since a spreadsheet's errors start with # too.
		if len(cells) == 0 || strings.HasPrefix(lines.Text(), "# ") || point == nil && !slices.ContainsFunc(cells, startsAsNumber) {
			continue
		}
		if point == nil {
			point = make([]float64, min(len(cells), maxDimensions))
		}
		if len(cells) != len(point) {
			return fmt.Errorf("line %d has %d values, not %d; give each point as many as the first, and at most %d", line, len(cells), len(point), maxDimensions)
		}
		for d, cell := range cells {
			var err error
			point[d], err = strconv.ParseFloat(cell, 64)
			if err != nil || !(math.Abs(point[d]) <= 1e100) {
				return fmt.Errorf("line %d: value %d, %.40q, is not a number up to 1e100; keep only columns of numbers like 1234.5", line, d+1, cell)
			}
		}
		if err := each(point); err != nil {
			return err
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("line %d is over 1 MiB; put each point on a line of its own", line)
	} else if lines.Err() == nil && point == nil {
		return errors.New("it has no row of numbers; put each point on a line, such as 1.5,2")
	}
	return lines.Err()
}

func anyLineEnd(data []byte, atEOF bool) (advance int, line []byte, err error) {
	if i := bytes.IndexAny(data, "\r\n"); i >= 0 && i+1 < len(data) && data[i] == '\r' && data[i+1] != '\n' {
		return i + 1, data[:i], nil
	}
	return bufio.ScanLines(data, atEOF)
}

// separatorOf tries the comma last, so that a decimal comma is refused and not split.
func separatorOf(line string) string {
	line = strings.TrimSpace(line)
	for _, separator := range []string{";", "\t", "|"} {
		if strings.Contains(line, separator) {
			return separator
		}
	}
	if strings.Contains(line, ",") && !slices.ContainsFunc(cellsOf(line, ","), func(cell string) bool { return startsAsNumber(cell) && strings.Contains(cell, " ") }) {
		return ","
	}
	return ""
}

// cellsOf splits at spaces if there is no separator, and drops empty cells at the end.
func cellsOf(line, separator string) []string {
	cells := strings.Fields(line)
	if separator != "" {
		cells = strings.Split(line, separator)
	}
	for i, cell := range cells {
		cells[i] = strings.TrimSpace(cell)
		if strings.Count(cell, `"`) == 2 {
			cells[i] = strings.Trim(cells[i], ` "`)
		}
	}
	for len(cells) > 0 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	return cells
}

func startsAsNumber(cell string) bool {
	cell = strings.ToLower(strings.TrimLeft(cell, "+-."))
	return cell == "nan" || cell == "inf" || cell != "" && '0' <= cell[0] && cell[0] <= '9'
}
