package tree

import (
	"crypto/sha256"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"

	"github.com/javelin/javelin/internal/protocol/task"
)

// Memo remembers how a tree's groups were packed, by their files' stamps. A nil one remembers nothing.
type Memo struct {
	known, next map[task.Hash]remembered
	changed     bool
}

// remembered is a group, with the size of each of its chunks.
type remembered struct {
	Group *group `cbor:"1,keyasint"`
	Sizes []int  `cbor:"2,keyasint,omitempty"`
}

// ReadMemo takes what Bytes returned. What it can't read is forgotten.
func ReadMemo(data []byte) *Memo {
	known, _ := task.Decode[map[task.Hash]remembered](data)
	return &Memo{known: known, next: map[task.Hash]remembered{}}
}

// Bytes returns the groups of the tree that was last packed, or nil if the memo had them all.
func (m *Memo) Bytes() []byte {
	if !m.changed {
		return nil
	}
	return task.Encode(&m.next)
}

// compressor names the code that makes chunks, since another version may make other bytes.
var compressor = sync.OnceValue(func() string {
	info, known := debug.ReadBuildInfo()
	if !known {
		return ""
	}
	i := slices.IndexFunc(info.Deps, func(m *debug.Module) bool { return m.Path == "github.com/klauspost/compress" })
	if i < 0 {
		return ""
	}
	return info.Deps[i].Version
})

// keyOf returns false if some file can't be trusted to stay the same.
func keyOf(sources []Source) (key task.Hash, isStable bool) {
	sum := sha256.New()
	fmt.Fprintln(sum, compressor())
	for _, s := range sources {
		if s.IsFile() && s.Stamp == "" {
			return key, false
		}
		fmt.Fprintf(sum, "%s\x00%s\x00%s\x00%d %d %d\n", s.Path, s.Target, s.Stamp, s.Kind, s.Size, s.Modified)
	}
	return task.Hash(sum.Sum(nil)), true
}

func (m *Memo) find(sources []Source) (known *group, chunkSizes []int) {
	if m == nil {
		return nil, nil
	}
	key, isStable := keyOf(sources)
	found := m.known[key]
	if !isStable || found.Group == nil || len(found.Sizes) != len(found.Group.Blocks) {
		return nil, nil
	}
	return found.Group, found.Sizes
}

// keep takes a whole tree's groups, and the sizes of the chunks that are new.
func (m *Memo) keep(parts [][]Source, groups []*group, chunkSizes map[task.Hash]int) {
	if m == nil {
		return
	}
	for i, g := range groups {
		key, isStable := keyOf(parts[i])
		isInline := len(g.Blocks) > 0 && len(g.Blocks[0].Inline) > 0
		if !isStable || isInline {
			continue
		}
		if m.known[key].Group == g {
			m.next[key] = m.known[key]
			continue
		}
		entry := remembered{Group: g}
		for _, block := range g.Blocks {
			entry.Sizes = append(entry.Sizes, chunkSizes[block.Chunk])
		}
		m.next[key] = entry
		m.changed = true
	}
}
