package task

import (
	"slices"
	"strings"
	"testing"

	"github.com/javelin/javelin/internal/protocol/limit"
)

func TestOnlyACleanRelativePathIsBelowItsFolder(t *testing.T) {
	for _, name := range []string{"a", "a/b", "...", "..a", "-a b\n", "\xff", `a\b`, strings.Repeat("a", limit.Path)} {
		if !IsBelow(name) || !IsAbsolute("/"+name) || IsAbsolute(name) {
			t.Errorf("%.20q should be a clean relative path", name)
		}
	}
	for _, name := range []string{".", "..", "/a", "a/", "a//b", "./a", "a/../b", "a/..", "a\x00", strings.Repeat("a", limit.Path+1)} {
		if IsBelow(name) || IsAbsolute("/"+name) {
			t.Errorf("%.20q passed for a clean path", name)
		}
	}
}

func TestAPathIsWithinAFolderOnlyByWholeNames(t *testing.T) {
	cases := []struct{ folder, name, want string }{
		{"a", "a", "."}, {"a", "a/b/c", "b/c"}, {".", "a", "a"}, {"/", "/a", "a"}, {"a", "ab", ""}, {"a/b", "a", ""},
	}
	for _, c := range cases {
		if got, isWithin := Within(c.folder, c.name); isWithin != (c.want != "") || isWithin && got != c.want {
			t.Errorf("%s in %s: got %q, %v", c.name, c.folder, got, isWithin)
		}
	}
}

func pattern(text string) Out { return Out{Path: text, IsPattern: true} }

func TestAnOutCoversWhatItNamesAndWhatIsInside(t *testing.T) {
	cases := []struct {
		out                Out
		base               string
		covered, uncovered []string
	}{
		{Out{Path: "."}, ".", []string{"a", ".a/b"}, nil},
		{Out{Path: "a/b"}, "a", []string{"a/b", "a/b/.c"}, []string{".", "a", "a/bc", "b"}},
		{Out{Path: "*/b"}, "*", []string{"*/b"}, []string{"a/b"}},
		{pattern("*"), ".", []string{"a", "a/.b"}, []string{".", ".bashrc", ".git/config"}},
		{pattern("a/.*"), "a", []string{"a/.b"}, []string{"a/b"}},
		{pattern("a/b?/*.txt"), "a", []string{"a/b1/\xff.txt"}, []string{"a/b1", "a/b1/c/d.txt"}},
		{pattern(`a\*/*`), "a*", []string{"a*/b"}, []string{"ax/b"}},
		{pattern("[a"), ".", nil, []string{"a", "[a"}},
	}
	for _, c := range cases {
		if c.out.Base() != c.base {
			t.Errorf("%v has the base %q, want %q", c.out, c.out.Base(), c.base)
		}
		for _, name := range slices.Concat(c.covered, c.uncovered) {
			if got := c.out.Covers(name); got != slices.Contains(c.covered, name) {
				t.Errorf("%v covers %q: %v", c.out, name, got)
			}
		}
	}
}

func TestNoPathComesBackThatIsAnInputOrClimbsOut(t *testing.T) {
	outs := []Out{pattern("*.txt"), pattern("cases/*"), {Path: "cases/a/fort.7"}, {Path: "out"}}
	mounts := []Mount{{Path: Folder + "/in.txt"}, {Path: Folder + "/cases/a"}, {Path: Folder + "/other"}, {Path: "/else.txt"}}
	head := Head{Outs: outs, Inputs: CoveredBy(outs, mounts)}
	if want := []string{"in.txt", "cases/a"}; !slices.Equal(head.Inputs, want) {
		t.Errorf("the covered inputs are %q, want %q", head.Inputs, want)
	}
	for name, want := range map[string]bool{
		"new.txt": true, "cases/b/deck": true, "cases/a/fort.7": true, "out/a": true,
		"in.txt": false, "cases/a/deck": false, "out/../a": false, "other": false,
	} {
		if _, got := head.OutOf(name); got != want {
			t.Errorf("%s may come back: %v", name, got)
		}
	}
}
