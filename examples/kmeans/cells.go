package main

import (
	"encoding/csv"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// separatorOf returns a space for any run of them. It tries the comma last, since that may be a decimal one.
func separatorOf(line string) string {
	line = patterns().quoted.ReplaceAllString(strings.Trim(line, " "), "_")
	for _, separator := range []string{";", "\t", "|"} {
		if strings.Contains(strings.TrimRight(line, "\t"), separator) {
			return separator
		}
	}
	words := strings.Fields(line)
	partsCells := func(word string) bool {
		return strings.Contains(word, ",") && (len(words) == 1 || !patterns().decimalComma.MatchString(word))
	}
	if slices.ContainsFunc(words, partsCells) {
		return ","
	}
	return " "
}

// cellsOf drops empty cells at the end.
func cellsOf(line, separator string) (cells []string) {
	switch {
	case strings.Contains(line, `"`):
		reader := csv.NewReader(strings.NewReader(line))
		reader.Comma = rune(separator[0])
		reader.LazyQuotes = true
		reader.TrimLeadingSpace = separator != "\t"
		cells, _ = reader.Read() // with lazy quotes, any line is a record
	case separator == " ":
		cells = strings.Fields(line)
	default:
		cells = strings.Split(line, separator)
	}
	for i, cell := range cells {
		cells[i] = strings.TrimSpace(cell)
	}
	for len(cells) > 0 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	return cells
}

// emptyCellsAtEnd counts the cells that cellsOf drops.
func emptyCellsAtEnd(line, separator string) int {
	if separator == " " {
		return 0
	}
	filled := strings.TrimRight(line, separator+" ")
	return strings.Count(line[len(filled):], separator)
}

func startsAsNumber(cell string) bool {
	cell = strings.ToLower(strings.TrimLeft(cell, "+-.−"))
	return cell == "nan" || cell == "inf" || cell != "" && '0' <= cell[0] && cell[0] <= '9'
}

// numberReader takes a point or a comma as the decimal mark, and keeps the first number of each kind as evidence.
type numberReader struct{ withPoint, withComma, withEither string }

func (r *numberReader) read(cell string, line int) (x float64, isNumber bool) {
	note := func(first *string) {
		if *first == "" {
			*first = fmt.Sprintf("%.40q on line %d", cell, line)
		}
	}
	hasComma := strings.Contains(cell, ",")
	if hasComma && !patterns().decimalComma.MatchString(cell) {
		return 0, false
	}
	x, err := strconv.ParseFloat(strings.Replace(cell, ",", ".", 1), 64)
	if err != nil || !(math.Abs(x) <= 1e100) {
		return 0, false
	}
	switch {
	case hasComma && patterns().thousands.MatchString(cell):
		note(&r.withEither)
	case hasComma:
		note(&r.withComma)
	case strings.Contains(cell, "."):
		note(&r.withPoint)
	}
	return x, true
}

// doubt is an error if some mark in the whole file may have stood between thousands.
func (r *numberReader) doubt() error {
	const advice = "save the file with decimal points, and no mark between thousands"
	switch {
	case r.withPoint != "" && r.withComma != "":
		return fmt.Errorf("it has both %s and %s; %s", r.withPoint, r.withComma, advice)
	case r.withEither != "" && r.withComma == "":
		return fmt.Errorf("the comma in %s may be a decimal mark or not; %s", r.withEither, advice)
	}
	return nil
}
