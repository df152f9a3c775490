package tree

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/task"
)

func inline(data []byte) task.Block {
	return task.Block{Size: len(data), Inline: packBlock(data, false)}
}

// forge returns a tree that no packer has checked, with the totals of its entries.
func forge(entries []Entry, blocks ...task.Block) *task.Tree {
	t := &task.Tree{Manifest: []task.Block{inline(task.Encode(&group{entries, blocks}))}, Entries: len(entries)}
	for _, e := range entries {
		t.Bytes += e.Size
	}
	return t
}

func hostileTrees() map[string]*task.Tree {
	with := func(entries ...Entry) *task.Tree { return forge(entries) }
	claiming := func(entries int, bytes int64) *task.Tree {
		t := forge([]Entry{{Path: "a", Size: 2}, {Path: "b"}}, inline([]byte("ab")))
		t.Entries = entries
		t.Bytes = bytes
		return t
	}
	return map[string]*task.Tree{
		"a path that climbs":        with(Entry{Path: "../a"}),
		"a folder that climbs":      with(Entry{Path: "a", Kind: Folder}, Entry{Path: "a/..", Kind: Folder}),
		"an absolute path":          with(Entry{Path: "/a"}),
		"the folder itself":         with(Entry{Path: ".", Kind: Link, Target: ".."}),
		"a zero in a name":          with(Entry{Path: "a\x00"}),
		"a long name":               with(Entry{Path: strings.Repeat("a", longestName+1)}),
		"a file through a link":     with(Entry{Path: "a", Kind: Link, Target: ".."}, Entry{Path: "a/b"}),
		"a link and a folder alike": with(Entry{Path: "a", Kind: Link, Target: ".."}, Entry{Path: "a", Kind: Folder}, Entry{Path: "a/b"}),
		"a file in no folder":       with(Entry{Path: "a/b"}),
		"an unknown kind":           with(Entry{Path: "a", Kind: Link + 1}),
		"a link to nothing":         with(Entry{Path: "a", Kind: Link}),
		"a zero in a target":        with(Entry{Path: "a", Kind: Link, Target: "\x00"}),
		"a long target":             with(Entry{Path: "a", Kind: Link, Target: strings.Repeat("a", limit.Path)}),
		"a file with a target":      with(Entry{Path: "a", Target: strings.Repeat("a", limit.Path+1)}),
		"a file with no blocks":     with(Entry{Path: "a", Size: 1}),
		"sizes that cancel out":     with(Entry{Path: "a", Size: 1 << 30}, Entry{Path: "b", Size: -1 << 30}),
		"a folder with contents":    forge([]Entry{{Path: "a", Kind: Folder, Size: 1}}, inline([]byte("a"))),
		"a block for each byte":     forge([]Entry{{Path: "a", Size: 2}}, inline([]byte("a")), inline([]byte("b"))),
		"a block over a chunk":      forge([]Entry{{Path: "a", Size: limit.Chunk}}, task.Block{Size: limit.Chunk}),
		"more entries than it says": claiming(1, 2),
		"fewer entries":             claiming(3, 2),
		"more bytes than it says":   claiming(2, 1),
		"fewer bytes":               claiming(2, 3),
		"no manifest":               {Manifest: []task.Block{inline([]byte("text"))}, Entries: 1},
	}
}

func TestAHostileManifestIsRefusedWhole(t *testing.T) {
	for name, hostile := range hostileTrees() {
		if m, err := Open(t.Context(), hostile, newStore().get); !errors.Is(err, ErrDamaged) || m != nil {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestAHandlePastItsBoundsIsRefusedBeforeAnyFetch(t *testing.T) {
	blocks := func(count int) []task.Block { return slices.Repeat([]task.Block{{Size: blockSize}}, count) }
	for name, handle := range map[string]task.Tree{
		"too many entries":             {Manifest: blocks(1), Entries: limit.TreeEntries + 1},
		"negative entries":             {Manifest: blocks(1), Entries: -1, Bytes: 1 << 30},
		"too many bytes":               {Manifest: blocks(1), Entries: 1, Bytes: limit.MaxDisk + 1},
		"negative bytes":               {Manifest: blocks(1), Entries: 1000, Bytes: -1},
		"too long a manifest":          {Manifest: blocks(limit.Manifest/blockSize + 1), Entries: limit.TreeEntries},
		"a long manifest for one file": {Manifest: blocks(1), Entries: 1, Bytes: 1},
	} {
		s := newStore()
		if _, err := Open(t.Context(), &handle, s.get); !errors.Is(err, ErrDamaged) || s.fetches > 0 {
			t.Errorf("%s: got %v after %d fetches", name, err, s.fetches)
		}
	}
}

func TestABlockThatIsNotItsSizeWritesNothing(t *testing.T) {
	for name, packed := range map[string][]byte{
		"longer":          packBlock([]byte("abc"), false),
		"shorter":         packBlock([]byte("a"), false),
		"far longer":      packBlock(make([]byte, 8<<20), true),
		"not compressed":  {zstdForm, 'a', 'b'},
		"an unknown form": []byte("?ab"),
	} {
		hostile := forge([]Entry{{Path: "a", Size: 2}}, task.Block{Size: 2, Inline: packed})
		var got bytes.Buffer
		err := ReadOnly(t.Context(), hostile, nil, func(_ *Entry, r io.Reader) error {
			_, err := io.Copy(&got, r)
			return err
		})
		if !errors.Is(err, ErrDamaged) || got.Len() > 0 {
			t.Errorf("%s: got %d bytes and %v", name, got.Len(), err)
		}
	}
}

func TestATreeOfOneFileIsNothingElse(t *testing.T) {
	for _, entries := range [][]Entry{{{Path: "a"}, {Path: "b"}}, {{Path: OnlyFile, Kind: Link, Target: "/a"}}, {{Path: OnlyFile, Kind: Folder}}} {
		err := ReadOnly(t.Context(), forge(entries), nil, func(*Entry, io.Reader) error { return nil })
		if !errors.Is(err, ErrDamaged) {
			t.Errorf("%v: got %v", entries, err)
		}
	}
}

// FuzzManifest checks that whatever is accepted stays in its folder, and within the totals that it was charged for.
func FuzzManifest(f *testing.F) {
	good := forge([]Entry{{Path: "d", Kind: Folder}, {Path: "d/a", Size: 2}, {Path: "l", Kind: Link, Target: ".."}}, inline([]byte("ab")))
	seeds := hostileTrees()
	seeds["good"] = good
	for _, seed := range seeds {
		f.Add(seed.Manifest[0].Inline[1:], seed.Entries, seed.Bytes)
	}
	f.Fuzz(func(t *testing.T, manifest []byte, entries int, size int64) {
		handle := &task.Tree{Manifest: []task.Block{inline(manifest)}, Entries: entries, Bytes: size}
		m, err := Open(t.Context(), handle, newStore().get)
		if err != nil {
			return
		}
		outer := t.TempDir()
		place := filepath.Join(outer, "place")
		must(t, os.Mkdir(place, 0o700))
		root, err := os.OpenRoot(place)
		must(t, err)
		defer root.Close()
		_ = m.Unpack(t.Context(), root, 0) // what a failure leaves is held to the same bounds
		var written int64
		found := 0
		must(t, filepath.Walk(outer, func(name string, info fs.FileInfo, err error) error {
			if err != nil || name == outer || name == place {
				return err
			}
			if !strings.HasPrefix(name, place+string(filepath.Separator)) {
				t.Errorf("%s is outside", name)
			}
			if info.Mode().IsRegular() {
				written += info.Size()
			}
			found++
			return nil
		}))
		if found > entries || written > size {
			t.Errorf("%d entries and %d bytes were written, for %d and %d", found, written, entries, size)
		}
	})
}
