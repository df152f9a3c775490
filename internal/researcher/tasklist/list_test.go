package tasklist

import (
	"iter"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}

func save(t *testing.T, text string) string {
	t.Helper()
	name := filepath.Join(t.TempDir(), "values")
	must(t, os.WriteFile(name, []byte(text), 0o600))
	return name
}

func openWords(t testing.TB, words ...string) *List {
	t.Helper()
	l, err := Open(words, "", strings.NewReader("x\ny\n"))
	must(t, err)
	t.Cleanup(l.Close)
	return l
}

func collect(t testing.TB, tasks iter.Seq2[[]string, error]) (rows [][]string) {
	t.Helper()
	for row, err := range tasks {
		must(t, err)
		rows = append(rows, row)
	}
	return rows
}

func wantTasks(t *testing.T, l *List, want [][]string) {
	t.Helper()
	if got := collect(t, l.Tasks()); !reflect.DeepEqual(got, want) || l.Known() != len(want) {
		t.Errorf("got %q, counted as %d, want %q", got, l.Known(), want)
	}
}

func TestACommandEndsAtItsFirstSource(t *testing.T) {
	command, sources := Split(strings.Fields("sim a:::b ::::: :::: f g ::: 1 :::: h"))
	if want := []string{"sim", "a:::b", ":::::"}; !slices.Equal(command, want) {
		t.Errorf("the command is %q, want %q", command, want)
	}
	if got, want := Files(sources), []string{"f", "g", "h"}; !slices.Equal(got, want) {
		t.Errorf("the files are %q, want %q", got, want)
	}
}

func TestSourcesMakeAProductWhoseLastVariesFastest(t *testing.T) {
	l := openWords(t, ":::", "a", "", "::::", save(t, "1\n"), "-")
	want := [][]string{{"a", "1", "x"}, {"a", "1", "y"}, {"", "1", "x"}, {"", "1", "y"}}
	wantTasks(t, l, want)
	wantTasks(t, l, want) // a list can be gone through again
	if l.Width() != 3 || l.Empty() != "" || l.HasLater() {
		t.Errorf("width %d, empty source %q, later tasks %v", l.Width(), l.Empty(), l.HasLater())
	}
}

func TestNoSourceMakesOneTask(t *testing.T) {
	wantTasks(t, openWords(t), [][]string{nil})
}

func TestAnEmptySourceMakesNoTaskAndIsNamed(t *testing.T) {
	blank := save(t, "\n \r\n")
	for name, words := range map[string][]string{"the list after :::": {":::", "a", ":::"}, blank: {":::", "a", "::::", blank}} {
		l := openWords(t, words...)
		wantTasks(t, l, nil)
		if l.Empty() != name {
			t.Errorf("the empty source is %q, want %q", l.Empty(), name)
		}
	}
}

func TestBadSourcesAreRefusedWithTheirCause(t *testing.T) {
	missing := filepath.Join(t.TempDir(), "missing")
	cases := []struct {
		words       []string
		table, want string
	}{
		{[]string{":::", "a"}, "-", "not from both"},
		{[]string{":::", "a", ":::+", "b"}, "", ":::+ isn't supported"},
		{[]string{"::::"}, "", ":::: needs a file"},
		{[]string{"::::", "-", "-"}, "", "only one of the sources"},
		{[]string{"::::", missing}, "", "values themselves follow three colons"},
		{nil, missing, "isn't there; check its path"},
		{[]string{"::::", t.TempDir()}, "", "is a folder"},
		{nil, t.TempDir(), "is a folder"},
		{[]string{"::::", save(t, "a\x00b\x00")}, "", "-print0"},
		{[]string{"::::", save(t, strings.Repeat("a", 1<<20+1))}, "", "a line of over 1 MiB"},
		{slices.Repeat([]string{":::", "0", "1"}, 31), "", "over 1073741824 tasks"},
	}
	for _, c := range cases {
		_, err := Open(c.words, c.table, strings.NewReader("a\n"))
		wantError(t, err, c.want)
	}
}
