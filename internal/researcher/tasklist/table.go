package tasklist

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"

	"github.com/javelin/javelin/internal/ui/progress"
)

// headRoom is how much of a table is looked at for its separator.
const headRoom = 1 << 20

var (
	// excelHint is a first line by which Excel is told the separator.
	excelHint    = regexp.MustCompile(`^"?(?i:sep)=([\t!#-~])"?[,;\t]*\n`)
	decimalComma = regexp.MustCompile(`^[-+]?[\d.]*\d,\d+([eE][-+]?\d+)?$`)
	number       = regexp.MustCompile(`^[-+]?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?$`)
)

// table reads one, as a spreadsheet has saved it.
type table struct {
	name   string
	reader *csv.Reader
	// skipped counts the lines that the reader hasn't seen.
	skipped int
}

func (l *List) readTable(name string, stdin io.Reader) error {
	file, _, err := openFile(name, stdin)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("--rows %s isn't there; check its path, which is from the current folder", name)
	}
	if err != nil {
		return err
	}
	defer file.Close()
	t := &table{name: describe(name)}
	if err := t.open(asText(file)); err != nil {
		return err
	}
	l.Headings, err = t.readHeadings()
	if err != nil {
		return err
	}
	s := &source{name: t.name, width: len(l.Headings)}
	s.spool, err = newSpool()
	if err != nil {
		return err
	}
	l.sources = []*source{s}
	sums := make(totals, s.width)
	for {
		row, err := t.readRow(l.Headings)
		if errors.Is(err, io.EOF) {
			return s.spool.finish()
		}
		if err != nil {
			return err
		}
		isTotal := sums.add(row)
		if isTotal {
			return t.errorf("it has the totals of the rows above; remove it or, if it is a task, move it to the top")
		}
		s.spool.add(row...)
	}
}

// open settles the separator, by the table's start.
func (t *table) open(text io.Reader) (err error) {
	buffered := bufio.NewReaderSize(text, headRoom)
	head, _ := buffered.Peek(headRoom) // any error comes again as the rows are read
	if bytes.HasPrefix(head, []byte("PK\x03\x04")) || bytes.HasPrefix(head, []byte("\xd0\xcf\x11\xe0")) {
		return fmt.Errorf("%s is a workbook; save its sheet as CSV", t.name)
	}
	t.reader = csv.NewReader(buffered)
	t.reader.FieldsPerRecord = -1
	if hint := excelHint.FindSubmatch(head); hint != nil {
		t.reader.Comma = rune(hint[1][0])
		t.skipped = 1
		_, _ = buffered.Discard(len(hint[0])) // it has been peeked at
	} else {
		t.reader.Comma, err = separatorOf(t.name, string(head))
	}
	t.reader.TrimLeadingSpace = t.reader.Comma != '\t'
	return err
}

// read returns the next row that isn't blank, with no spaces around its cells.
func (t *table) read() ([]string, error) {
	for {
		cells, err := t.reader.Read()
		if parse, isMalformed := errors.AsType[*csv.ParseError](err); isMalformed {
			return nil, fmt.Errorf("%s, line %d: %w; save the table as CSV UTF-8, or put a cell that has quotes in quotes, and double its own",
				t.name, parse.StartLine+t.skipped, parse.Err)
		}
		if err != nil {
			return nil, err
		}
		for i, cell := range cells {
			switch {
			case strings.ContainsRune(cell, 0):
				return nil, t.errorf("it has a zero byte, which no program can be given; save the table as CSV UTF-8")
			case !utf8.ValidString(cell):
				return nil, t.errorf("it isn't in UTF-8; save the table as CSV UTF-8")
			}
			cells[i] = strings.TrimFunc(cell, isPadding)
		}
		if slices.ContainsFunc(cells, func(cell string) bool { return cell != "" }) {
			return cells, nil
		}
	}
}

func isPadding(r rune) bool { return unicode.IsSpace(r) || string(r) == byteOrderMark }

func (t *table) errorf(format string, args ...any) error {
	line, _ := t.reader.FieldPos(0)
	return fmt.Errorf("%s, line %d: %s", t.name, line+t.skipped, fmt.Sprintf(format, args...))
}

func trimEmpty(cells []string, least int) []string {
	for len(cells) > least && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	return cells
}

// readHeadings allows a column with none, such as the row numbers that R and pandas write.
func (t *table) readHeadings() ([]string, error) {
	headings, err := t.read()
	if errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s is empty; its first row must have the headings", t.name)
	}
	if err != nil {
		return nil, err
	}
	headings = trimEmpty(headings, 0)
	seen := map[string]bool{}
	for _, heading := range headings {
		switch {
		case number.MatchString(heading):
			return nil, t.errorf("the heading %s is a number; give the table a first row that names its columns", heading)
		case seen[heading] && heading != "":
			return nil, t.errorf("two columns have the heading %q; rename one", heading)
		}
		seen[heading] = true
	}
	return headings, nil
}

func (t *table) readRow(headings []string) ([]string, error) {
	row, err := t.read()
	if err != nil {
		return nil, err
	}
	row = trimEmpty(row, len(headings))
	switch {
	case len(row) > len(headings):
		return nil, t.errorf("%s; start the table with its headings and no title, and put a cell that has %q in quotes",
			misfit(row, headings), t.reader.Comma)
	case len(row) < len(headings):
		return nil, t.errorf("%s; fill the row in, or remove it if it is a note", misfit(row, headings))
	case slices.Equal(row, headings):
		return nil, t.errorf("it repeats the headings; remove it")
	}
	for _, cell := range row {
		if err := t.checkNumber(cell); err != nil {
			return nil, err
		}
	}
	return row, nil
}

// checkNumber refuses one that a person reads rightly, and that many programs would silently take for another.
func (t *table) checkNumber(cell string) error {
	if t.reader.Comma != ',' && decimalComma.MatchString(cell) {
		return t.errorf("%s may have a decimal comma, which few programs read; write it with a point or, "+
			"if it is meant so, save the table with commas between its cells", cell)
	}
	const typesetMinus = "\u2212"
	if ascii := width.Fold.String(strings.ReplaceAll(cell, typesetMinus, "-")); ascii != cell && number.MatchString(ascii) {
		return t.errorf("%s has a typeset minus or wide digits, which few programs read; type it as %s", cell, ascii)
	}
	return nil
}

func misfit(row, headings []string) string {
	return fmt.Sprintf("it has %s for %s", progress.Count(uint64(len(row)), "cell"), progress.Count(uint64(len(headings)), "heading"))
}
