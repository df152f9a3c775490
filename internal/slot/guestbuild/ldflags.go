package guestbuild

import (
	"context"
	"fmt"
	"regexp"
	"strings"
)

// settleLinkerFlags finds the flags that the guests are linked with.
func (b *Builder) settleLinkerFlags(ctx context.Context) (err error) {
	importPath := ""
	if b.running != nil {
		importPath = b.running.Path
	}
	if b.running != nil && b.Trimmed {
		if err := b.recoverLDFlags(ctx); err != nil {
			return err
		}
	}
	b.linkerWords, err = guestLinkerWords(b.LDFlags, importPath)
	return err
}

// guestLinkerWords keeps the flags that set variables, or that a program needs to link at all.
// The others describe the client's executable, and can make a guest that no slot can start.
func guestLinkerWords(ldflags, importPath string) (kept []string, err error) {
	pattern, flags := cutPattern(ldflags)
	words := splitWords(flags)
	for i := 0; i < len(words); i++ {
		name, value, hasValue := strings.Cut(words[i], "=")
		switch name {
		case "-X", "--X", "-checklinkname", "--checklinkname":
			if !hasValue && strings.HasSuffix(name, "X") && i+1 < len(words) {
				i++
				value = words[i]
			} else if !hasValue {
				continue // the default
			}
			kept = append(kept, "-"+strings.TrimLeft(name, "-")+"="+value)
		}
	}
	if len(kept) > 0 && pattern != "" && pattern != "all" && pattern != importPath {
		return nil, fmt.Errorf("-ldflags has the pattern %q, which may or may not have matched this program, so hosts might "+
			"get other values; write all= in its place, or leave it out", pattern)
	}
	return kept, nil
}

// cutPattern splits a flag's value of the form [pattern=]arguments, as `go help build` describes it.
func cutPattern(value string) (pattern, arguments string) {
	value = strings.TrimSpace(value)
	if value == "" || strings.HasPrefix(value, "-") {
		return "", value
	}
	pattern, arguments, _ = strings.Cut(value, "=")
	return strings.TrimSpace(pattern), arguments
}

// word matches as the go command splits its flags: a quote counts only at a word's start, and nothing is escaped.
var word = regexp.MustCompile(`'([^']*)'|"([^"]*)"|(\S+)`)

func splitWords(text string) (words []string) {
	for _, match := range word.FindAllStringSubmatch(text, -1) {
		words = append(words, match[1]+match[2]+match[3])
	}
	return words
}

// joinWords undoes splitWords, for words that start with a dash. One with a space never has both kinds of quote.
func joinWords(words []string) string {
	quoted := make([]string, len(words))
	for i, w := range words {
		switch {
		case !strings.ContainsAny(w, " \t\r\n\f"):
			quoted[i] = w
		case strings.Contains(w, "'"):
			quoted[i] = `"` + w + `"`
		default:
			quoted[i] = "'" + w + "'"
		}
	}
	return strings.Join(quoted, " ")
}
