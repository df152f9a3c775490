package tasklist

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// separators are those that spreadsheets save with.
const separators = ",;\t|"

// headRoom is how much of a table is looked at for its separator.
const headRoom = 1 << 20

var (
	// excelHint is a first line by which Excel is told the separator.
	excelHint    = regexp.MustCompile(`^"?sep=(.)"?\r?\n`)
	quoted       = regexp.MustCompile(`"[^"]*"`)
	decimalComma = regexp.MustCompile(`^[-+]?[\d.]*\d,\d+([eE][-+]?\d+)?$`)
	number       = regexp.MustCompile(`^[-+]?(\d+[.,]?\d*|\.\d+)$`)
)

// table reads one, as a spreadsheet has saved it.
type table struct {
	name   string
	reader *csv.Reader
	// skipped counts the lines that the reader hasn't seen.
	skipped int
}

func (l *List) readTable(name string, stdin io.Reader) error {
	text, file, _, err := openText(name, stdin)
	if err != nil {
		return err
	}
	defer file.Close()
	t := &table{name: describe(name)}
	if err := t.open(text); err != nil {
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
	for {
		row, err := t.readRow(l.Headings)
		if errors.Is(err, io.EOF) {
			return s.spool.finish()
		}
		if err != nil {
			return err
		}
		s.spool.add(row...)
	}
}

// open settles the line ends and the separator, by the table's start.
func (t *table) open(text io.Reader) error {
	buffered := bufio.NewReaderSize(text, headRoom)
	head, _ := buffered.Peek(headRoom) // any error comes again as the rows are read
	text = buffered
	switch {
	case bytes.HasPrefix(head, []byte("PK\x03\x04")) || bytes.HasPrefix(head, []byte("\xd0\xcf\x11\xe0")):
		return fmt.Errorf("%s is a workbook; save its sheet as CSV", t.name)
	case !bytes.Contains(head, []byte("\n")):
		text = oldMacLines{buffered}
	}
	separator, err := t.separatorOf(string(head))
	if hint := excelHint.FindSubmatch(head); hint != nil {
		separator, err = rune(hint[1][0]), nil
		t.skipped = 1
		_, _ = buffered.Discard(len(hint[0])) // it has been peeked at
	}
	t.reader = csv.NewReader(text)
	t.reader.Comma = separator
	t.reader.FieldsPerRecord = -1
	t.reader.TrimLeadingSpace = separator != '\t'
	return err
}

// oldMacLines reads a text whose lines end with a carriage return alone.
type oldMacLines struct{ io.Reader }

func (r oldMacLines) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	copy(p, bytes.ReplaceAll(p[:n], []byte("\r"), []byte("\n")))
	return n, err
}

// separatorOf goes by the headings. A comma gives way to any other, since files with those don't quote commas.
func (t *table) separatorOf(head string) (rune, error) {
	for line := range strings.FieldsFuncSeq(quoted.ReplaceAllString(head, "x"), func(r rune) bool { return r == '\n' || r == '\r' }) {
		if strings.Trim(line, separators+" ") == "" {
			continue
		}
		found := slices.DeleteFunc([]rune(separators), func(r rune) bool { return !strings.ContainsRune(strings.TrimSpace(line), r) })
		if len(found) > 1 && found[0] == ',' {
			found = found[1:]
		}
		if len(found) > 1 {
			return ',', fmt.Errorf("the headings of %s have both %q and %q between them; save it with commas", t.name, found[0], found[1])
		}
		if len(found) == 1 {
			return found[0], nil
		}
		break
	}
	return ',', nil
}

// read returns the next row that isn't blank, with no spaces around its cells, and none that are empty at its end.
func (t *table) read() (cells []string, err error) {
	for len(cells) == 0 {
		cells, err = t.reader.Read()
		if parse, isMalformed := errors.AsType[*csv.ParseError](err); isMalformed {
			return nil, fmt.Errorf("%s, line %d: %w; put a cell that has quotes in quotes, and double its own",
				t.name, parse.StartLine+t.skipped, parse.Err)
		}
		if err != nil {
			return nil, err
		}
		for i, cell := range cells {
			if !utf8.ValidString(cell) || strings.ContainsRune(cell, 0) {
				return nil, t.errorf("it isn't in UTF-8; save the table as CSV UTF-8")
			}
			cells[i] = strings.TrimSpace(cell)
		}
		if !slices.ContainsFunc(cells, func(cell string) bool { return cell != "" }) {
			cells = nil
		}
	}
	return cells, nil
}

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
		switch key := fold(heading); {
		case number.MatchString(heading):
			return nil, t.errorf("the heading %s is a number; give the table a first row that names its columns", heading)
		case seen[key] && heading != "":
			return nil, t.errorf("two columns have the heading %q; rename one", heading)
		default:
			seen[key] = true
		}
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
		return nil, t.errorf("it has %d cells, and there are %d headings; start the table with its headings and no title, "+
			"and put a cell that has %q in quotes", len(row), len(headings), t.reader.Comma)
	case len(row) < len(headings):
		return nil, t.errorf("it has %d cells, and there are %d headings; fill the row in, or remove it if it is a note", len(row), len(headings))
	case slices.Equal(row, headings):
		return nil, t.errorf("it repeats the headings; remove it")
	}
	if i := slices.IndexFunc(row, decimalComma.MatchString); i >= 0 && t.reader.Comma != ',' {
		return nil, t.errorf("%s may have a decimal comma, which few programs read; write it with a point or, "+
			"if it is meant so, save the table with commas between its cells", row[i])
	}
	return row, nil
}

// fold makes headings equal that differ only in letter case, or in the spaces within them.
func fold(heading string) string {
	return strings.ToLower(strings.Join(strings.Fields(norm.NFC.String(heading)), " "))
}
