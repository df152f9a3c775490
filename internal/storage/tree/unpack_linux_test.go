package tree

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestAFolderArrivesWithItsNamesLinksAndTimes(t *testing.T) {
	folder := t.TempDir()
	names := []string{"a b", "-rf", "line\nend", "\xff\xfe", `back\slash`, "é", "e\u0301", "...", "*", ".hidden/x", strings.Repeat("n", longestName)}
	for _, name := range names {
		write(t, folder, name, name)
		must(t, os.Chtimes(filepath.Join(folder, name), longAgo, longAgo))
	}
	links := map[string]string{"near": "a b", "nowhere": "../missing", "absolute": "/missing", "loop": "loop"}
	for name, target := range links {
		must(t, os.Symlink(target, filepath.Join(folder, name)))
	}
	must(t, os.MkdirAll(filepath.Join(folder, "empty", "too"), 0o700))
	root := roundTrip(t, folder)
	for _, name := range names {
		got, err := root.ReadFile(name)
		must(t, err)
		info, err := root.Lstat(name)
		must(t, err)
		if string(got) != name || !info.ModTime().Equal(longAgo) {
			t.Errorf("%q has %q, from %v", name, got, info.ModTime())
		}
	}
	for name, target := range links {
		if got, err := root.Readlink(name); got != target {
			t.Errorf("%s leads to %q: %v", name, got, err)
		}
	}
	if info, err := root.Lstat("empty/too"); err != nil || !info.IsDir() {
		t.Errorf("the empty folder is missing: %v", err)
	}
}

func roundTrip(t *testing.T, folder string) *os.Root {
	t.Helper()
	s := newStore()
	root := newRoot(t)
	must(t, s.open(t, s.pack(t, scan(t, &Scanner{KeepsTimes: true}, folder)...)).Unpack(t.Context(), root, 0))
	return root
}

func TestOfAModeOnlyTheRightToExecuteArrives(t *testing.T) {
	for mode, want := range map[fs.FileMode]fs.FileMode{0o400: 0o644, 0o666: 0o644, 0o700: 0o755, 0o777 | fs.ModeSetuid | fs.ModeSetgid: 0o755} {
		folder := t.TempDir()
		write(t, folder, "a", "text")
		must(t, os.Chmod(filepath.Join(folder, "a"), mode))
		info, err := roundTrip(t, folder).Lstat("a")
		must(t, err)
		if info.Mode() != want {
			t.Errorf("%v arrived as %v, want %v", mode, info.Mode(), want)
		}
	}
}

func TestAPipeIsRefusedByName(t *testing.T) {
	folder := t.TempDir()
	pipe := filepath.Join(folder, "pipe")
	must(t, syscall.Mkfifo(pipe, 0o600))
	_, inFolder := (&Scanner{}).Folder(folder)
	_, alone := (&Scanner{}).File(pipe)
	for _, err := range []error{inFolder, alone} {
		if err == nil || !strings.Contains(err.Error(), pipe+" is a pipe") {
			t.Errorf("got %v", err)
		}
	}
}

func TestNothingIsUnpackedThroughALinkThatIsThereAlready(t *testing.T) {
	s := newStore()
	for _, name := range []string{"folder/a", "file"} {
		outside := t.TempDir()
		root := newRoot(t)
		must(t, root.Symlink(outside, "folder"))
		must(t, root.Symlink(filepath.Join(outside, "a"), "file"))
		err := s.open(t, s.pack(t, WithFolders([]Source{FromBytes(name, []byte("text"))})...)).Unpack(t.Context(), root, 0)
		if written, _ := os.ReadDir(outside); err == nil || len(written) > 0 {
			t.Errorf("%s: got %v, and %v outside", name, err, written)
		}
	}
}

func TestATreeThatHasLostAnythingIsNotUnpacked(t *testing.T) {
	s := newStore()
	m := s.open(t, s.pack(t, FromBytes("file", []byte("text")),
		Source{Entry: Entry{Path: "folder", Kind: Folder}}, Source{Entry: Entry{Path: "link", Kind: Link, Target: "file"}}))
	for e := range m.Entries() {
		root := newRoot(t)
		must(t, m.Unpack(t.Context(), root, 0))
		wasWhole := m.IsUnpacked(root)
		must(t, root.Remove(e.Path))
		must(t, root.WriteFile(e.Path, []byte("torn"), 0o644))
		if !wasWhole || m.IsUnpacked(root) {
			t.Errorf("%s: whole before %v, and after %v", e.Path, wasWhole, m.IsUnpacked(root))
		}
	}
}

func TestALockedFolderIsRemovedAndWhatItLinksToStays(t *testing.T) {
	outside := t.TempDir()
	write(t, outside, "kept", "text")
	root := newRoot(t)
	must(t, root.MkdirAll("a/b", 0o700))
	must(t, root.Symlink(outside, "a/b/link"))
	must(t, root.Chmod("a/b", 0))
	must(t, root.Chmod("a", 0))
	must(t, Remove(root, "a"))
	if left, err := List(root, "."); err != nil || len(left) > 0 {
		t.Errorf("%q is left: %v", left, err)
	}
	_, err := os.Stat(filepath.Join(outside, "kept"))
	must(t, err)
}
