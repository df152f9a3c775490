package members

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/javelin/javelin/internal/storage/statedir"
	"github.com/javelin/javelin/internal/transport/identity"
)

// MaxEntries bounds the roll.
const MaxEntries = 1_000_000

type invitation struct {
	role identity.Role
	name string
}

// Roll lists who has enrolled, in a file with a line of JSON for each. Only the name service adds to it.
type Roll struct {
	Entries []Entry

	path    string
	size    int64 // the bytes of the file's whole lines
	written int   // how many of Entries are in the file
	users   map[invitation]map[string]bool
	uses    map[Terms]int // by role, name and generation
}

// ReadRoll returns the roll in a name service's folder.
func ReadRoll(dir string) (*Roll, error) {
	// The file's name carries the format's version.
	path := filepath.Join(dir, "members-1.jsonl")
	r := &Roll{path: path, users: map[invitation]map[string]bool{}, uses: map[Terms]int{}}
	data, err := os.ReadFile(r.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	data = data[:bytes.LastIndexByte(data, '\n')+1] // a crash may have cut the last line short
	for line := range bytes.Lines(data) {
		var e Entry
		if err := json.Unmarshal(line, &e); err != nil {
			return nil, statedir.Damaged(r.path, fmt.Errorf("line %d: %w", len(r.Entries)+1, err))
		}
		r.note(e)
	}
	r.size = int64(len(data))
	r.written = len(r.Entries)
	return r, nil
}

func (r *Roll) note(e Entry) {
	by := invitation{e.Role, e.Invite}
	if r.users[by] == nil {
		r.users[by] = map[string]bool{}
	}
	r.users[by][e.ID] = true
	r.Entries = append(r.Entries, e)
	r.uses[Terms{Role: e.Role, Name: e.Invite, Generation: e.Generation}]++
}

// Has reports whether an entry's key has used its invite, before or since the invite was rotated.
func (r *Roll) Has(e Entry) bool { return r.users[invitation{e.Role, e.Invite}][e.ID] }

// Uses counts the keys that have joined by an invite since it was last rotated.
func (r *Roll) Uses(t Terms) int {
	return r.uses[Terms{Role: t.Role, Name: t.Name, Generation: t.Generation}]
}

// Add stores the entries that are news. Unless they must be durable, it takes them even
// if it can't write, as on a full disk, and writes them with the next entries.
func (r *Roll) Add(durable bool, entries ...Entry) error {
	news := slices.DeleteFunc(slices.Clone(entries), r.Has)
	if len(r.Entries)+len(news) > MaxEntries {
		return fmt.Errorf("the roll has its limit of %d members", MaxEntries)
	}
	err := r.write(slices.Concat(r.Entries[r.written:], news), durable)
	if err != nil && durable {
		return err
	}
	for _, e := range news {
		r.note(e)
	}
	if err == nil {
		r.written = len(r.Entries)
	}
	return err
}

func (r *Roll) write(entries []Entry, durable bool) error {
	if len(entries) == 0 {
		return nil
	}
	var lines bytes.Buffer
	for _, e := range entries {
		if err := json.NewEncoder(&lines).Encode(e); err != nil {
			return err
		}
	}
	f, err := os.OpenFile(r.path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer f.Close()
	// This removes any line that a crash or a full disk has cut short.
	if err := f.Truncate(r.size); err != nil {
		return err
	}
	if _, err := f.WriteAt(lines.Bytes(), r.size); err != nil {
		return err
	}
	if durable {
		if err := f.Sync(); err != nil {
			return err
		}
	}
	if err := f.Close(); err != nil {
		return err
	}
	r.size += int64(lines.Len())
	return nil
}
