// Package plain makes text safe to show: it can't act on a terminal, or give an invite away.
package plain

import (
	"strings"
	"unicode"
)

// Text replaces all control characters but newline and tab. A carriage return,
// which could overwrite a line, ends one.
func Text(s string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\r':
			return '\n'
		case r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control):
			return unicode.ReplacementChar
		}
		return r
	}, strings.ReplaceAll(s, "\r\n", "\n"))
}

// Line is Text on a single line, cut to about size bytes.
func Line(s string, size int) string {
	return Text(Cut(strings.Join(strings.Fields(s), " "), size))
}

// Cut shortens s to size bytes and an ellipsis.
func Cut(s string, size int) string {
	if len(s) <= size {
		return s
	}
	return strings.ToValidUTF8(s[:size], "") + "…"
}
