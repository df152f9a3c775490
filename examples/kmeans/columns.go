package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// column is what one of a table's columns holds.
type column int

const (
	coordinates column = iota
	labels
	rowNames // or row numbers, which R and pandas write first, with no heading
)

// chooseColumns goes by the first point, and by a line above it that has a heading for each column.
func (t *table) chooseColumns(first []string, emptyAtEnd int) error {
	headings := t.headingsFor(first, emptyAtEnd)
	t.columns = make([]column, max(len(first), len(headings)))
	var numbers []string
	for i, cell := range first {
		heading := ""
		if headings != nil {
			heading = headings[i]
		}
		switch {
		case i == 0 && headings != nil && heading == "", i <= 1 && strings.HasPrefix(heading, "Unnamed: 0"):
			t.columns[i] = rowNames
			t.notes = append(t.notes, fmt.Sprintf("leaving out column %d, which has no heading and so names the rows", i+1))
		case isLabel(cell):
			t.columns[i] = labels
			t.notes = append(t.notes, fmt.Sprintf("leaving out column %d, %.40q, which has labels such as %.40q", i+1, heading, cell))
		default:
			numbers = append(numbers, cell)
			t.names = append(t.names, nameOf(heading, len(numbers)))
		}
	}
	for i := len(first); i < len(headings); i++ {
		t.columns[i] = labels
		t.notes = append(t.notes, fmt.Sprintf("leaving out column %d, %.40q, which is empty in the first point", i+1, headings[i]))
	}
	// Years may stand above the columns, and pandas counts unnamed ones from 0.
	looksLikeHeadings := counts(numbers) && (len(numbers) < len(first) || len(numbers) > 2 && numbers[0] == "0")
	switch {
	case len(numbers) == 0 || len(numbers) > maxDimensions:
		return fmt.Errorf("it has %d columns of numbers; give 1 to %d", len(numbers), maxDimensions)
	case looksLikeHeadings && headings == nil && t.headings == "":
		return errors.New("it may be a point, or headings that are numbers; say which with -headings no or -headings yes")
	}
	return nil
}

// headingsFor returns nil if the lines above the first point are only a title. It passes over a rule, or units that don't fit.
func (t *table) headingsFor(first []string, emptyAtEnd int) []string {
	for _, line := range t.above {
		headings := cellsOf(line, t.separator)
		// R's write.table gives the rows' names no heading at all.
		isFromR := strings.HasPrefix(line, `"`) || len(headings) > 1 && (first[0] == "1" || isLabel(first[0]))
		isRule := strings.Trim(line, "-= "+t.separator) == ""
		switch {
		case isRule:
		case len(first) <= len(headings) && len(headings) <= len(first)+emptyAtEnd:
			return headings
		case len(headings) == len(first)-1 && isFromR:
			return append([]string{""}, headings...)
		}
	}
	return nil
}

// nameOf makes a heading safe for terminals, and for spreadsheets, which would run a formula.
func nameOf(heading string, place int) string {
	heading = strings.Join(strings.FieldsFunc(heading, unicode.IsControl), " ")
	switch {
	case heading == "":
		return fmt.Sprint("x", place)
	case strings.ContainsAny(heading[:1], "=+-@"):
		return "'" + heading
	}
	return heading
}

// isLabel is false for the ways in which programs write a number that is missing.
func isLabel(cell string) bool {
	isGap := slices.Contains([]string{"", "na", "n/a", "null", "none", "?", "-", "."}, strings.ToLower(cell)) || cell[0] == '#'
	return !isGap && !startsAsNumber(cell) || patterns().date.MatchString(cell)
}

// counts reports whether there are several cells, and each is the whole number after the one before.
func counts(cells []string) bool {
	if len(cells) < 2 {
		return false
	}
	first, _ := strconv.Atoi(cells[0]) // the loop compares it too
	for i, cell := range cells {
		if cell != strconv.Itoa(first+i) {
			return false
		}
	}
	return true
}
