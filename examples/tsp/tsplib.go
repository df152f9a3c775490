package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxFile = 32 << 20
	// maxCities is far more than an exact search can solve.
	maxCities = 1000
	// maxDistance lets two distances add up within an int32.
	maxDistance = 1_000_000_000
)

// entry is a header line with its value, or a section with its numbers.
type entry struct {
	line    int
	value   string
	numbers []number
}

type number struct {
	line  int
	value float64
}

// tsplib is a file's entries by keyword.
type tsplib map[string]*entry

func readFile(path string) (p problem, err error) {
	f, err := os.Open(path)
	if err != nil {
		return p, err
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(f, unicode.BOMOverride(transform.Nop)), maxFile+1))
	if len(text) > maxFile {
		err = errors.New("it is over 32 MiB, which is more than any problem of 1,000 cities takes")
	}
	if err != nil {
		return p, fmt.Errorf("%s: %w", path, err)
	}
	p, err = parse(string(text))
	if err != nil {
		return p, fmt.Errorf("%s: %w", path, err)
	}
	return p, nil
}

func parse(text string) (problem, error) {
	file := tsplib{}
	var section *entry
	for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n") {
		line = strings.TrimSpace(strings.Trim(line, " \t,;\x1a"))
		keyword, value, isHeader := strings.Cut(line, ":")
		keyword = strings.ToUpper(strings.TrimSpace(keyword))
		var err error
		switch {
		case keyword == "EOF":
			return file.problem()
		case line == "" || line[0] == '#' || keyword == "COMMENT":
		case file[keyword] != nil:
			err = fmt.Errorf("%.40q is on line %d too; keep one", keyword, file[keyword].line)
		case strings.HasSuffix(keyword, "_SECTION"):
			section = &entry{line: i + 1}
			file[keyword] = section
			err = section.addNumbers(value, i+1)
		case isHeader:
			file[keyword] = &entry{line: i + 1, value: strings.ToUpper(strings.TrimSpace(value))}
			section = nil
		case section == nil:
			err = fmt.Errorf("%.40q is neither a header, such as DIMENSION: 30, nor inside a section, such as NODE_COORD_SECTION", line)
		default:
			err = section.addNumbers(line, i+1)
		}
		if err != nil {
			return problem{}, fmt.Errorf("line %d: %w", i+1, err)
		}
	}
	return file.problem()
}

// addNumbers takes a comma between digits for a separator only on a line that has no other.
func (e *entry) addNumbers(text string, line int) error {
	words := strings.Fields(strings.ReplaceAll(text, ";", " "))
	for _, word := range words {
		if len(words) > 1 && strings.Contains(strings.Trim(word, ","), ",") {
			return fmt.Errorf("the comma in %.40q could mean several things; write numbers like 1234.5", word)
		}
		for field := range strings.FieldsFuncSeq(word, func(r rune) bool { return r == ',' }) {
			value, err := strconv.ParseFloat(field, 64)
			if err != nil || math.IsNaN(value) || math.IsInf(value, 0) {
				return fmt.Errorf("%.40q is not a number; a section holds only numbers", field)
			}
			e.numbers = append(e.numbers, number{line, value})
		}
	}
	return nil
}

func (f tsplib) need(keyword string) (*entry, error) {
	if f[keyword] == nil {
		return nil, fmt.Errorf("it has no %s; a TSPLIB file of this kind needs one", keyword)
	}
	return f[keyword], nil
}

// section returns exactly count numbers.
func (f tsplib) section(keyword string, count int) ([]number, error) {
	s, err := f.need(keyword)
	switch {
	case err != nil:
		return nil, err
	case len(s.numbers) > count:
		return nil, fmt.Errorf("line %d: %s goes on past the %d numbers that the header calls for; check DIMENSION and the format", s.numbers[count].line, keyword, count)
	case len(s.numbers) < count:
		last := number{line: s.line}
		if len(s.numbers) > 0 {
			last = s.numbers[len(s.numbers)-1]
		}
		return nil, fmt.Errorf("line %d: %s ends after %d numbers, and the header calls for %d; check DIMENSION, and that the file is whole", last.line, keyword, len(s.numbers), count)
	}
	return s.numbers, nil
}

func (f tsplib) problem() (p problem, err error) {
	if kind := f["TYPE"]; kind != nil && !strings.HasPrefix(kind.value+" ", "TSP ") {
		return p, fmt.Errorf("line %d: the TYPE is %.40q, and only TSP, the symmetric problem, is solved", kind.line, kind.value)
	}
	if fixed := f["FIXED_EDGES_SECTION"]; fixed != nil {
		return p, fmt.Errorf("line %d: fixed edges aren't supported; remove the section to solve the problem without them", fixed.line)
	}
	dimension, noDimension := f.need("DIMENSION")
	weights, noWeights := f.need("EDGE_WEIGHT_TYPE")
	if err := cmp.Or(noDimension, noWeights); err != nil {
		return p, err
	}
	cities, err := strconv.Atoi(dimension.value)
	if err != nil || cities < 1 || cities > maxCities {
		return p, fmt.Errorf("line %d: the DIMENSION is %.40q; give 1 to %d cities", dimension.line, dimension.value, maxCities)
	}
	if weights.value == "EXPLICIT" {
		p.distances, err = f.matrix(cities)
		if err == nil && f["NODE_COORD_SECTION"] != nil {
			p.places, _, err = f.places("NODE_COORD_SECTION", cities)
		}
	} else {
		p, err = f.measured(weights, cities)
	}
	if err == nil && f["DISPLAY_DATA_SECTION"] != nil {
		p.places, _, err = f.places("DISPLAY_DATA_SECTION", cities)
	}
	return p, err
}
