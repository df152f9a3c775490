package tasklist

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

const (
	// separators are those that spreadsheets save with.
	separators = ",;\t|"
	// sampleRows is how many rows, with the headings, are looked at for a table's separator.
	sampleRows = 20
)

var quoted = regexp.MustCompile(`"[^"]*"`)

// separatorOf goes by the start of a table. Spreadsheets quote only their own separator, so the headings may have
// others in them. Then it takes the one that the rows have as often, and a comma gives way, since it may be a decimal one.
func separatorOf(name, head string) (rune, error) {
	rows := sampleOf(head)
	if len(rows) == 0 {
		return ',', nil
	}
	headings := strings.TrimRight(rows[0], " \t")
	found := slices.DeleteFunc([]rune(separators), func(r rune) bool { return !strings.ContainsRune(headings, r) })
	regular := slices.DeleteFunc(slices.Clone(found), func(r rune) bool { return !isInAllAlike(rows, r) })
	if len(regular) > 0 {
		found = regular
	}
	if len(found) > 1 && found[0] == ',' {
		found = found[1:]
	}
	switch len(found) {
	case 0:
		return ',', nil
	case 1:
		return found[0], nil
	}
	return 0, fmt.Errorf("the headings of %s have both %q and %q between them; save it with commas", name, found[0], found[1])
}

// sampleOf returns the first rows that aren't blank, without what is in quotes.
func sampleOf(head string) (rows []string) {
	for line := range strings.SplitSeq(quoted.ReplaceAllString(head, "x"), "\n") {
		if strings.Trim(line, separators+" ") != "" {
			rows = append(rows, line)
		}
		if len(rows) == sampleRows {
			break
		}
	}
	return rows
}

func isInAllAlike(rows []string, separator rune) bool {
	count := func(row string) int { return strings.Count(row, string(separator)) }
	return !slices.ContainsFunc(rows, func(row string) bool { return count(row) != count(rows[0]) })
}
