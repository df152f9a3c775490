package tasklist

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/javelin/javelin/internal/protocol/plain"
)

const (
	literalBrace = "{{}"
	// These stand for a column.
	noColumn   = -1
	allColumns = -2
	taskNumber = -3
	// severalColumns is for a name that is no heading as it is spelt, and is like several.
	severalColumns = -4
)

// modifiers are GNU parallel's, the longest first. Unlike there, {/} of a folder with a slash at its end is its name, and not empty.
var modifiers = []struct {
	suffix string
	apply  func(string) string
}{
	{"//", folderOf},
	{"/.", func(value string) string { return withoutExtension(filepath.Base(value)) }},
	{"/", filepath.Base},
	{".", withoutExtension},
}

// folderOf doesn't clean the path as filepath.Dir does, since a/../b is not b if a is a link.
func folderOf(value string) string {
	isSlash := func(r rune) bool { return r == '/' || r == filepath.Separator }
	folder, name := filepath.Split(strings.TrimRightFunc(value, isSlash))
	switch {
	case name == "":
		return value // the root
	case folder == "":
		return "."
	}
	return cmp.Or(strings.TrimRightFunc(folder, isSlash), folder)
}

func withoutExtension(value string) string { return strings.TrimSuffix(value, filepath.Ext(value)) }

// Template is a word that may have placeholders.
type Template struct{ parts []part }

// part is some text, or a placeholder.
type part struct {
	text   string
	column int
	modify func(string) string
}

// Parse finds the placeholders in a word.
func (l *List) Parse(word string) (t Template, err error) {
	for rest := word; rest != ""; {
		next := part{column: noColumn}
		size := strings.IndexByte(rest, '{')
		switch {
		case size < 0:
			size = len(rest)
			next.text = rest
		case size > 0:
			next.text = rest[:size]
		case strings.HasPrefix(rest, literalBrace):
			size = len(literalBrace)
			next.text = "{"
		default:
			next, size, err = l.parseBrace(rest)
		}
		if err != nil {
			return t, fmt.Errorf("in %s, %w; write %s for a brace that is no placeholder", plain.Line(word, 100), err, literalBrace)
		}
		t.parts = append(t.parts, next)
		rest = rest[size:]
	}
	return t, nil
}

// parseBrace returns the part that starts a text, and its length.
func (l *List) parseBrace(text string) (p part, size int, err error) {
	inner, _, isClosed := strings.Cut(text[1:], "}")
	p = part{column: noColumn}
	if isClosed {
		p = l.placeholder(inner)
	}
	switch {
	case p.column == noColumn && l.Headings == nil:
		return part{text: "{", column: noColumn}, 1, nil
	case !isClosed:
		return p, 0, errors.New("a { has no }")
	case p.column == severalColumns:
		return p, 0, fmt.Errorf("{%s} may be several of the table's headings; spell it as one of %s", plain.Line(inner, 50), l.listHeadings())
	case p.column == taskNumber && slices.Contains(l.Headings, "#"):
		return p, 0, errors.New("{#} may be the task's number or the table's column; give the column another heading")
	case p.column == noColumn:
		return p, 0, fmt.Errorf("{%s} is none of the table's headings, which are %s", plain.Line(inner, 50), l.listHeadings())
	case p.column != taskNumber && l.Width() == 0:
		return p, 0, fmt.Errorf("{%s} has no value, since there is no :::, :::: or --rows", inner)
	case p.column >= l.Width():
		return p, 0, fmt.Errorf("{%s} has no value, since a task has only %d", inner, l.Width())
	}
	return p, len(inner) + len("{}"), nil
}

func (l *List) listHeadings() string {
	named := slices.DeleteFunc(slices.Clone(l.Headings), func(heading string) bool { return heading == "" })
	return plain.Line("{"+strings.Join(named, "}, {")+"}", 500)
}

func (l *List) placeholder(inner string) part {
	if inner == "#" {
		return part{column: taskNumber}
	}
	if column := l.column(inner); column != noColumn {
		return part{column: column}
	}
	for _, m := range modifiers {
		if name, hasIt := strings.CutSuffix(inner, m.suffix); hasIt {
			return part{column: l.column(name), modify: m.apply}
		}
	}
	return part{column: noColumn}
}

// column prefers a heading as it is spelt, so that a table can have both T and t.
func (l *List) column(name string) int {
	if name == "" {
		return allColumns
	}
	if n, err := strconv.ParseUint(name, 10, 31); err == nil && n > 0 {
		return int(n) - 1
	}
	if exact := slices.Index(l.Headings, name); exact >= 0 {
		return exact
	}
	found := noColumn
	for i, heading := range l.Headings {
		if heading == "" || fold(heading) != fold(name) {
			continue
		}
		if found != noColumn {
			return severalColumns
		}
		found = i
	}
	return found
}

// fold makes headings equal that differ only in letter case, or in the spaces within them.
func fold(heading string) string {
	return strings.ToLower(strings.Join(strings.Fields(norm.NFC.String(heading)), " "))
}

// Varies reports whether the template has a placeholder.
func (t Template) Varies() bool {
	return slices.ContainsFunc(t.parts, func(p part) bool { return p.column != noColumn })
}

// HasWildcard reports whether its own text, and not a value, makes it a pattern.
func (t Template) HasWildcard() bool {
	return slices.ContainsFunc(t.parts, func(p part) bool { return strings.ContainsAny(p.text, "*?[") })
}

// Values is what one task puts into placeholders.
type Values struct {
	// Number counts the tasks from one.
	Number int
	Row    []string
}

func (p part) values(v Values) []string {
	var values []string
	switch p.column {
	case noColumn:
		return []string{p.text}
	case taskNumber:
		return []string{strconv.Itoa(v.Number)}
	case allColumns:
		values = slices.Clone(v.Row)
	default:
		values = []string{v.Row[p.column]}
	}
	for i := range values {
		if p.modify != nil && values[i] != "" {
			values[i] = p.modify(values[i])
		}
	}
	return values
}

// Words returns one for each value if the template is just {}, and otherwise one.
func (t Template) Words(v Values) []string {
	if len(t.parts) == 1 {
		return t.parts[0].values(v)
	}
	return []string{t.Text(v)}
}

// Text joins the values of a {} with spaces.
func (t Template) Text(v Values) string {
	return t.expand(v, func(value string) string { return value })
}

var wildcards = strings.NewReplacer("*", `\*`, "?", `\?`, "[", `\[`, `\`, `\\`)

// Pattern is Text for path.Match, in which a value matches only itself.
func (t Template) Pattern(v Values) string { return t.expand(v, Literally) }

// Literally returns the pattern that matches only a text.
func Literally(text string) string { return wildcards.Replace(text) }

func (t Template) expand(v Values, escape func(string) string) string {
	var text strings.Builder
	for _, p := range t.parts {
		if p.column == noColumn {
			text.WriteString(p.text)
		} else {
			text.WriteString(escape(strings.Join(p.values(v), " ")))
		}
	}
	return text.String()
}
