package tree

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/javelin/javelin/internal/protocol/limit"
)

func TestFilesOfAnySizeArriveAsTheyWere(t *testing.T) {
	sources := []Source{FromBytes("text", bytes.Repeat([]byte("text "), blockSize/2))}
	want := map[string][]byte{"text": bytes.Repeat([]byte("text "), blockSize/2)}
	for i, size := range []int{0, 1, 0, largeFile - 1, largeFile, blockSize - 1, blockSize, blockSize + 1, (readAhead + 1) * blockSize} {
		name := fmt.Sprint("noise", i)
		want[name] = noise(byte(i), size)
		sources = append(sources, FromBytes(name, want[name]))
	}
	s := newStore()
	m := s.open(t, s.pack(t, sources...))
	root := newRoot(t)
	must(t, m.Unpack(t.Context(), root, 0))
	for name, contents := range want {
		if got, err := root.ReadFile(name); err != nil || !bytes.Equal(got, contents) {
			t.Errorf("%s has %d bytes, which aren't the %d that were sent: %v", name, len(got), len(contents), err)
		}
	}
	for _, chunk := range s.chunks {
		if len(chunk) > limit.Chunk {
			t.Errorf("a chunk has %d bytes", len(chunk))
		}
	}
	if !m.IsUnpacked(root) {
		t.Error("the files don't have their entries' hashes")
	}
}

func TestASmallOrEmptyTreeNeedsNoChunk(t *testing.T) {
	for _, sources := range [][]Source{nil, {FromBytes(OnlyFile, noise(1, 100))}} {
		s := newStore()
		packed, err := (&Packer{Inline: 100, Put: s.put}).Pack(t.Context(), sources)
		must(t, err)
		must(t, s.open(t, packed).Unpack(t.Context(), newRoot(t), 0))
		if len(s.chunks) > 0 || s.fetches > 0 {
			t.Errorf("%d files took %d chunks and %d fetches", len(sources), len(s.chunks), s.fetches)
		}
	}
}

func TestTextIsCompressedUnlessItIsToBePlain(t *testing.T) {
	text := bytes.Repeat([]byte("ACGT"), 10_000)
	for _, isPlain := range []bool{false, true} {
		s := newStore()
		_, err := (&Packer{Plain: isPlain, Put: s.put}).Pack(t.Context(), []Source{FromBytes(OnlyFile, text)})
		must(t, err)
		if isPlain != (s.newBytes > len(text)) || !isPlain && s.newBytes > len(text)/10 {
			t.Errorf("plain %v: %d bytes took %d", isPlain, len(text), s.newBytes)
		}
	}
}

func TestAChangedFileCostsOnlyItsChange(t *testing.T) {
	const smallFiles, smallSize = 1000, 10 << 10
	large := noise(0, 4*blockSize)
	contents := noise(1, smallFiles*smallSize)
	sources := []Source{FromBytes("large", large)}
	for i := range smallFiles {
		sources = append(sources, FromBytes(fmt.Sprintf("run%04d", i), contents[i*smallSize:][:smallSize]))
	}
	s := newStore()
	s.pack(t, sources...)
	editedLarge := slices.Clone(large)
	editedLarge[blockSize+5]++
	changes := map[string][]Source{
		"a byte of a large file": slices.Concat([]Source{FromBytes("large", editedLarge)}, sources[1:]),
		"a small file edited":    slices.Concat(sources[:500], []Source{FromBytes(sources[500].Path, noise(2, smallSize))}, sources[501:]),
		"a small file added":     slices.Insert(slices.Clone(sources), 1, FromBytes("new", noise(3, smallSize))),
		"a small file removed":   slices.Delete(slices.Clone(sources), 300, 301),
	}
	for name, changed := range changes {
		s.newBytes = 0
		s.pack(t, changed...)
		if s.newBytes == 0 || s.newBytes > 2*limit.Chunk {
			t.Errorf("%s costs %d of %d bytes", name, s.newBytes, Total(changed))
		}
	}
}

// A group that ends only because it is full passes any change on to the next.
func TestMostGroupsOfNumberedFilesEndByTheirNames(t *testing.T) {
	var sources []Source
	for i := range 10_000 {
		sources = append(sources, Source{Entry: Entry{Path: fmt.Sprintf("run%04d", i), Size: 10 << 10}})
	}
	groups := cut(sources)
	var full, single int
	for _, g := range groups {
		if !endsGroup(&g[len(g)-1].Entry) {
			full++
		}
		if len(g) == 1 {
			single++
		}
	}
	if full > len(groups)/4 || single > len(groups)/10 {
		t.Errorf("of %d groups, %d are full and %d have a single file", len(groups), full, single)
	}
}

func TestADigestCoversWhatATaskSeesAndNothingElse(t *testing.T) {
	s := newStore()
	a, b := FromBytes("a", []byte("1")), FromBytes("b", []byte("2"))
	link := func(target string) Source { return Source{Entry: Entry{Path: "l", Kind: Link, Target: target}} }
	touched, program := a, a
	touched.Modified = 1
	program.Kind = Program
	original := s.pack(t, a, b, link("a")).Digest
	for name, c := range map[string]struct {
		sources []Source
		isSame  bool
	}{
		"another order":   {[]Source{link("a"), b, a}, true},
		"another time":    {[]Source{touched, b, link("a")}, true},
		"compiled Python": {WithFolders([]Source{a, b, link("a"), FromBytes("__pycache__/a.pyc", nil)}), true},
		"other contents":  {[]Source{FromBytes("a", []byte("3")), b, link("a")}, false},
		"another name":    {[]Source{FromBytes("c", []byte("1")), b, link("a")}, false},
		"another mode":    {[]Source{program, b, link("a")}, false},
		"another target":  {[]Source{a, b, link("b")}, false},
	} {
		if isSame := s.pack(t, c.sources...).Digest == original; isSame != c.isSame {
			t.Errorf("%s gives the same digest: %v", name, isSame)
		}
	}
}

func TestAChunkIsMadeAgainFromItsFilesUnlessTheyHaveChanged(t *testing.T) {
	large, small := noise(1, 2*blockSize+7), noise(2, 1000)
	var mu sync.Mutex
	var chunks []Chunk
	put := func(_ context.Context, chunk Chunk, data []byte) error {
		if again, err := chunk.Load(); err != nil || !bytes.Equal(again, data) || chunk.Size != len(data) {
			return fmt.Errorf("a chunk isn't made again as it was: %w", err)
		}
		mu.Lock()
		defer mu.Unlock()
		chunks = append(chunks, chunk)
		return nil
	}
	_, err := (&Packer{Put: put}).Pack(t.Context(), []Source{FromBytes("a", small[:400]), FromBytes("l", large), FromBytes("b", small[400:])})
	must(t, err)
	large[blockSize]++
	small[999]++
	refused := 0
	for _, chunk := range chunks {
		if _, err := chunk.Load(); errors.Is(err, ErrChanged) {
			refused++
		}
	}
	if refused != 2 {
		t.Errorf("%d of %d chunks were refused after two changes", refused, len(chunks))
	}
}

func TestWhatCantBeSentIsRefusedBeforeItIsRead(t *testing.T) {
	for want, entry := range map[string]Entry{
		"cut it into parts":  {Path: "a", Size: limit.Data + 1},
		"leaves its folder":  {Path: "../a"},
		"a name of over 255": {Path: strings.Repeat("é", 128)},
	} {
		_, err := (&Packer{}).Pack(t.Context(), []Source{{Entry: entry}})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestAFailureToSendOrFetchIsPassedOn(t *testing.T) {
	file := FromBytes(OnlyFile, noise(1, 3*blockSize))
	refuse := func(context.Context, Chunk, []byte) error { return io.ErrClosedPipe }
	if _, err := (&Packer{Put: refuse}).Pack(t.Context(), []Source{file}); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("packing: got %v", err)
	}
	s := newStore()
	m := s.open(t, s.pack(t, file))
	delete(s.chunks, m.groups[0].Blocks[1].Chunk)
	if err := m.Unpack(t.Context(), newRoot(t), 0); !errors.Is(err, errNoChunk) {
		t.Errorf("unpacking: got %v", err)
	}
}

func TestNothingIsFetchedForFilesThatArentWanted(t *testing.T) {
	s := newStore()
	m := s.open(t, s.pack(t, FromBytes("large", noise(1, 2*blockSize)), FromBytes("a", []byte("first")), FromBytes("b", []byte("second"))))
	s.fetches = 0
	var got []byte
	must(t, m.Read(t.Context(), func(e *Entry) bool { return e.Path == "b" }, func(_ *Entry, r io.Reader) (err error) {
		got, err = io.ReadAll(r)
		return err
	}))
	if string(got) != "second" || s.fetches != 1 {
		t.Errorf("got %q by %d fetches", got, s.fetches)
	}
}
