package journal

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, dir string) *Journal {
	t.Helper()
	j, err := Open(dir, false)
	must(t, err)
	t.Cleanup(func() { _ = j.Close() })
	return j
}

func openVolatile(t testing.TB, dir string) *Journal {
	t.Helper()
	j, err := Open(dir, true)
	must(t, err)
	t.Cleanup(func() { _ = j.Close() })
	return j
}

func fileCount(dir string) int {
	entries, _ := os.ReadDir(filepath.Join(dir, "journal-values"))
	return len(entries)
}

// fill is an edit that gives a job values of kind 'l', numbered from 0, which all differ.
func fill(job string, count, size int) Edit {
	random := rand.NewChaCha8(sha256.Sum256([]byte(job)))
	edit := Edit{Job: job}
	for seq := range uint64(count) {
		value := make([]byte, size)
		_, _ = random.Read(value)
		edit.Put = append(edit.Put, Entry{Key{'l', seq}, value})
	}
	return edit
}

// randomEdit drops, clears and puts among a few jobs, with values of every size.
func randomEdit(random *rand.Rand) Edit {
	edit := Edit{Job: fmt.Sprint("job", random.IntN(1+random.IntN(40))), Drop: random.IntN(15) == 0}
	if random.IntN(3) == 0 {
		edit.Clear = []Key{{'l', random.Uint64N(1000)}}
	}
	for range random.IntN(1 << random.IntN(8)) {
		size := random.IntN(200)
		if random.IntN(50) == 0 {
			size = random.IntN(maxInline * 5 / 4)
		}
		value := bytes.Repeat([]byte{byte(random.Uint32())}, size)
		edit.Put = append(edit.Put, Entry{Key{'l', random.Uint64N(1000)}, value})
	}
	return edit
}

// model is what a journal should hold, by job.
type model map[string]map[Key][]byte

func (m model) commit(t testing.TB, j *Journal, edits ...Edit) {
	t.Helper()
	must(t, j.Commit(edits))
	for _, edit := range edits {
		m.apply(edit)
	}
}

func (m model) apply(edit Edit) {
	if edit.Drop || m[edit.Job] == nil {
		m[edit.Job] = map[Key][]byte{}
	}
	values := m[edit.Job]
	for _, last := range edit.Clear {
		maps.DeleteFunc(values, func(key Key, _ []byte) bool { return key.Kind == last.Kind && key.Seq <= last.Seq })
	}
	for _, entry := range edit.Put {
		values[entry.Key] = entry.Value
	}
	if len(values) == 0 {
		delete(m, edit.Job)
	}
}

// compare requires that a journal holds the model's values, which are all of kind 'l', and no others.
func (m model) compare(t testing.TB, j *Journal) {
	t.Helper()
	jobs, err := j.Jobs()
	must(t, err)
	if want := slices.Sorted(maps.Keys(m)); !slices.Equal(jobs, want) {
		t.Fatalf("the jobs are %v, and should be %v", jobs, want)
	}
	for job, values := range m {
		seqs, err := j.Seqs(job, Key{'l', 0}, math.MaxInt)
		if err != nil || len(seqs) != len(values) {
			t.Fatalf("%s has %d of %d values: %v", job, len(seqs), len(values), err)
		}
		for key, want := range values {
			got, err := j.Get(job, key)
			if err != nil || !bytes.Equal(got, want) {
				t.Fatalf("%s %v is wrong: %v", job, key, err)
			}
		}
	}
}
