package tree

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestSkippedFilesLeaveNoTraceInTheList(t *testing.T) {
	folder := t.TempDir()
	for _, name := range []string{"kept/a", "kept/b.out", "made/deep/c.out"} {
		write(t, folder, name, "text")
	}
	for _, name := range []string{"empty", "awaited"} {
		must(t, os.Mkdir(filepath.Join(folder, name), 0o755))
	}
	scanner := &Scanner{
		Skip:        func(name string, _ fs.FileInfo) bool { return strings.HasSuffix(name, ".out") },
		SkipIfEmpty: func(name string) bool { return name == "awaited" },
	}
	var got []string
	for _, s := range scan(t, scanner, folder) {
		got = append(got, s.Path)
	}
	if want := []string{"empty", "kept", "kept/a"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// meddler changes a file when its reading starts.
type meddler struct {
	Contents
	change func()
}

func (m meddler) ReadAt(p []byte, offset int64) (int, error) {
	m.change()
	return m.Contents.ReadAt(p, offset)
}

func TestAnInputThatChangesWhileItIsReadIsRefusedByName(t *testing.T) {
	for name, text := range map[string]string{"longer": "more text", "shorter": "t", "rewritten": "next"} {
		folder := t.TempDir()
		file := filepath.Join(folder, "input")
		write(t, folder, "input", "text")
		must(t, os.Chtimes(file, longAgo, longAgo))
		sources, err := (&Scanner{}).File(file)
		must(t, err)
		open := sources[0].Open
		sources[0].Open = func() (Contents, error) {
			contents, err := open()
			return meddler{contents, func() { write(t, folder, "input", text) }}, err
		}
		_, err = (&Packer{Put: newStore().put}).Pack(t.Context(), sources)
		if !errors.Is(err, ErrChanged) || !strings.Contains(err.Error(), file) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestAnInputThatGoesAfterItIsListedIsRefusedByName(t *testing.T) {
	folder := t.TempDir()
	write(t, folder, "input", "text")
	sources := scan(t, &Scanner{}, folder)
	must(t, os.Remove(filepath.Join(folder, "input")))
	_, err := (&Packer{Put: newStore().put}).Pack(t.Context(), sources)
	if !errors.Is(err, ErrChanged) || !strings.Contains(err.Error(), filepath.Join(folder, "input")) {
		t.Errorf("got %v", err)
	}
}
