package tasklist

import (
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func parse(t testing.TB, l *List, word string) Template {
	t.Helper()
	template, err := l.Parse(word)
	must(t, err)
	return template
}

// The expected values are what GNU parallel prints, but for those that are marked.
func TestModifiersCutAPathAsGNUParallelsDo(t *testing.T) {
	template := parse(t, openWords(t, ":::", "v"), "{.} {/} {//} {/.}")
	for value, want := range map[string]string{
		"a/b.c":    "a/b b.c a b",
		"/a":       "/a a / a",
		"a//b":     "a//b b a b",
		"./a/b":    "./a/b b ./a b",
		"a/../b/c": "a/../b/c c a/../b c",
		"a.tar.gz": "a.tar a.tar.gz . a.tar",
		"a.b/c":    "a.b/c c a.b c",
		"a/.rc":    "a/ .rc a ",
		"a/b/":     "a/b/ b a b", // parallel's {/} and {/.} are empty
		"/":        "/ / / /",    // likewise
		"":         "   ",        // parallel's {//} is a dot
	} {
		if got := template.Text(Values{Row: []string{value}}); filepath.ToSlash(got) != want {
			t.Errorf("%q gives %q, want %q", value, got, want)
		}
	}
}

func TestPlaceholdersAreFilledOnceAndOtherBracesStay(t *testing.T) {
	l := openWords(t, ":::", "v", ":::", "w")
	values := Values{Number: 7, Row: []string{"d/a b.c", "{1} $x"}}
	for word, want := range map[string][]string{
		"{}":              {"d/a b.c", "{1} $x"},
		"{/}":             {"a b.c", "{1} $x"},
		"<{}>":            {"<d/a b.c {1} $x>"},
		"{2}-{1/.}.{#}":   {"{1} $x-a b.7"},
		"{print {2}}":     {"{print {1} $x}"},
		"{{}}":            {"{}"},
		"{{}1}":           {"{1}"},
		"{0}{-1}{%}{a.}{": {"{0}{-1}{%}{a.}{"},
		"":                {""},
	} {
		if got := parse(t, l, word).Words(values); !slices.Equal(got, want) {
			t.Errorf("%s gives %q, want %q", word, got, want)
		}
	}
	if parse(t, l, "{print}{{}}").Varies() || !parse(t, l, "a{#}").Varies() {
		t.Error("only a word with a placeholder should vary")
	}
}

func TestAHeadingIsFoundAsSpeltOrElseInAnyCase(t *testing.T) {
	l := openRows(t, "Input  File,T,t,No.,be\u0301ta\n")
	values := Values{Row: []string{"d/a.fa", "300", "5", "1.5", "b"}}
	got := parse(t, l, "{input file/.} {T} {t} {no.} {béta} {2}").Text(values)
	if want := "a 300 5 1.5 b 300"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAPlaceholderWithNoClearValueIsRefused(t *testing.T) {
	table := openRows(t, ",gap,Rate,RATE,#\n")
	cases := []struct {
		list       *List
		word, want string
	}{
		{openWords(t), "{}", "there is no :::, :::: or --rows"},
		{openWords(t, ":::", "v"), "a{2}", "{2} has no value, since a task has only 1; write {{}"},
		{table, "{gaps}", "{gaps} is none of the table's headings, which are {gap}, {Rate}, {RATE}, {#}"},
		{table, "{gap", "a { has no }"},
		{table, "{rate/}", "may be several of the table's headings"},
		{table, "{#}", "may be the task's number or the table's column"},
	}
	for _, c := range cases {
		_, err := c.list.Parse(c.word)
		wantError(t, err, c.want)
	}
}

func TestAValueIsNeverTakenAsAPattern(t *testing.T) {
	l := openWords(t, ":::", "v")
	if parse(t, l, "{}.txt").HasWildcard() || !parse(t, l, "{}.*").HasWildcard() {
		t.Error("only a word's own wildcard should make it a pattern")
	}
	pattern := parse(t, l, "{}.*").Pattern(Values{Row: []string{`[ab]*?\`}})
	for name, want := range map[string]bool{`[ab]*?\.txt`: true, `axy\.txt`: false, "axy.txt": false} {
		got, err := path.Match(pattern, name)
		if got != want || err != nil {
			t.Errorf("%s matches %s: %v, %v", pattern, name, got, err)
		}
	}
}

// FuzzPlaceholders checks that whatever is accepted can be filled in, and that any text can be written as itself.
func FuzzPlaceholders(f *testing.F) {
	for _, word := range []string{"{}", "out/{file/.}.tsv", "{2//}{#}", "{{}}", "{print {1}}", "{t", "{99999999999}"} {
		f.Add(word, "a/b.c")
	}
	lists := []*List{openWords(f), openWords(f, ":::", "v", ":::", "w"), openRows(f, ",file,T,t\n")}
	f.Fuzz(func(t *testing.T, word, value string) {
		for _, l := range lists {
			values := Values{Number: 1, Row: slices.Repeat([]string{value}, l.Width())}
			escaped := parse(t, l, strings.ReplaceAll(word, "{", literalBrace))
			if got := escaped.Text(values); got != word || escaped.Varies() {
				t.Fatalf("%q, with its braces escaped, gives %q", word, got)
			}
			template, err := l.Parse(word)
			if err != nil {
				continue
			}
			if words, text := template.Words(values), template.Text(values); strings.Join(words, " ") != text {
				t.Fatalf("%q gives the words %q and the text %q", word, words, text)
			}
		}
	})
}
