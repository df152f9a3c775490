// Package tasklist reads the values that `javelin run` makes its tasks from, and puts them into its placeholders.
package tasklist

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"slices"
	"strings"
)

// The words that start a source on the command line.
const (
	valuesFollow = ":::"
	filesFollow  = "::::"
)

// MaxTasks bounds those of one run.
const MaxTasks = 1 << 30

// List is the values of all tasks: the product of some sources, of which the last varies fastest.
type List struct {
	// Headings are a table's, and otherwise nil.
	Headings []string
	sources  []*source
}

// source has rows of values. A table's have several, and all others' one.
type source struct {
	// name is what messages call it.
	name  string
	width int
	// Its rows are values, or in a spool.
	values []string
	spool  *spool
	// later is nil unless the source is a pipe that hadn't ended when the tasks were first looked at.
	later *pipe
}

// Split parts a command line into the command, and the words that give its values.
func Split(words []string) (command, sources []string) {
	first := slices.IndexFunc(words, func(word string) bool { return strings.HasPrefix(word, valuesFollow) && isMarker(word) })
	if first < 0 {
		return words, nil
	}
	return words[:first], words[first:]
}

// Files lists those among the sources from Split.
func Files(sources []string) (files []string) {
	marker := ""
	for _, word := range sources {
		if isMarker(word) {
			marker = word
		} else if marker == filesFollow {
			files = append(files, word)
		}
	}
	return files
}

func isMarker(word string) bool {
	word = strings.TrimSuffix(word, "+")
	return word == valuesFollow || word == filesFollow
}

// Open reads the sources from Split, or else a table. The caller must close the list.
func Open(words []string, table string, stdin io.Reader) (*List, error) {
	l := &List{}
	var err error
	switch {
	case table != "" && len(words) > 0:
		return nil, errors.New("tasks come from --rows or from ::: and ::::, but not from both; put the values in the table")
	case table != "":
		err = l.readTable(table, stdin)
	default:
		err = l.readSources(words, stdin)
	}
	if err == nil && l.Known() > MaxTasks {
		err = fmt.Errorf("the values make over %d tasks; make the tasks fewer and longer", MaxTasks)
	}
	if err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

func (l *List) readSources(words []string, stdin io.Reader) error {
	for len(words) > 0 {
		marker, end := words[0], slices.IndexFunc(words[1:], isMarker)+1
		if end == 0 {
			end = len(words)
		}
		given := words[1:end]
		words = words[end:]
		switch {
		case marker == valuesFollow:
			l.sources = append(l.sources, &source{name: "the list after :::", width: 1, values: given})
			continue
		case marker != filesFollow:
			return fmt.Errorf("%s isn't supported; to pair values, put them in a table, and give --rows", marker)
		case len(given) == 0:
			return errors.New(":::: needs a file with a value on each line, or - for the standard input")
		}
		for _, file := range given {
			if err := l.readLines(file, stdin); err != nil {
				return err
			}
		}
	}
	return nil
}

// Close removes the list's scratch files.
func (l *List) Close() {
	for _, s := range l.sources {
		s.spool.close()
		s.later.close()
	}
}

// Width is the number of values that a task has.
func (l *List) Width() (width int) {
	for _, s := range l.sources {
		width += s.width
	}
	return width
}

// Known counts the tasks that can be looked at before any runs.
func (l *List) Known() int {
	product := 1.0
	for _, s := range l.sources {
		product *= float64(s.count())
	}
	return int(min(product, math.MaxInt32))
}

// HasLater reports whether a pipe may bring more tasks than the known ones.
func (l *List) HasLater() bool { return len(l.sources) > 0 && l.sources[0].later != nil }

// Empty names a source that has no values, if there is one.
func (l *List) Empty() string {
	for _, s := range l.sources {
		if s.count() == 0 && (s.later == nil || s.later.count == 0 && s.later.ended) {
			return s.name
		}
	}
	return ""
}

func (s *source) count() int {
	if s.spool != nil {
		return s.spool.rows
	}
	return len(s.values)
}

func (s *source) rows() iter.Seq2[[]string, error] {
	if s.spool != nil {
		return s.spool.all(s.width)
	}
	return func(yield func([]string, error) bool) {
		for i := range s.values {
			if !yield(s.values[i:i+1], nil) {
				return
			}
		}
	}
}

// Tasks yields the values of each known task. It may be called again.
func (l *List) Tasks() iter.Seq2[[]string, error] {
	return func(yield func([]string, error) bool) { product(nil, l.sources, yield) }
}

// Later yields those of the further tasks as they come, until done is closed. It may be called once.
func (l *List) Later(done <-chan struct{}) iter.Seq2[[]string, error] {
	return func(yield func([]string, error) bool) {
		if !l.HasLater() {
			return
		}
		for value, err := range l.sources[0].later.rest(done) {
			if err != nil {
				yield(nil, err)
				return
			}
			if !product([]string{value}, l.sources[1:], yield) {
				return
			}
		}
	}
}

// product reports whether to go on.
func product(before []string, sources []*source, yield func([]string, error) bool) bool {
	if len(sources) == 0 {
		return yield(before, nil)
	}
	for row, err := range sources[0].rows() {
		if err != nil {
			yield(nil, err)
			return false
		}
		if !product(slices.Concat(before, row), sources[1:], yield) {
			return false
		}
	}
	return true
}
