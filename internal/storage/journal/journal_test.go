package journal

import (
	"bytes"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	bolt "go.etcd.io/bbolt"
)

var large = bytes.Repeat([]byte("x"), maxInline+1)

func open(t *testing.T, dir string) *Journal {
	t.Helper()
	j, err := Open(dir, false)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = j.Close() })
	return j
}

func commit(t *testing.T, j *Journal, edits ...Edit) {
	t.Helper()
	if err := j.Commit(edits); err != nil {
		t.Fatal(err)
	}
}

func fileCount(j *Journal) int {
	entries, _ := os.ReadDir(j.files.dir)
	return len(entries)
}

func TestValuesLastUntilClearedAndLeaveNoFiles(t *testing.T) {
	dir := t.TempDir()
	j := open(t, dir)
	commit(t, j, Edit{Job: "a", Put: []Entry{{Key{'l', 1}, large}, {Key{'l', 2}, large}, {Key{'l', 300}, []byte("small")}, {Key{'r', 1}, large}}},
		Edit{Job: "b", Put: []Entry{{Key{'l', 1}, large}}})
	commit(t, j, Edit{Job: "a", Clear: []Key{{'l', 2}}, Put: []Entry{{Key{'r', 1}, []byte("replaced")}}})
	if err := os.WriteFile(filepath.Join(j.files.dir, "from a commit that was cut short"), large, 0o600); err != nil {
		t.Fatal(err)
	}
	_ = j.Close()

	j = open(t, dir)
	for key, want := range map[Key]string{{'l', 1}: "", {'l', 2}: "", {'l', 300}: "small", {'r', 1}: "replaced"} {
		if got, err := j.Get("a", key); string(got) != want || (err == nil) != (want != "") {
			t.Errorf("%v: %q, %v", key, got, err)
		}
	}
	if got, err := j.Get("b", Key{'l', 1}); !bytes.Equal(got, large) || fileCount(j) != 1 {
		t.Errorf("%d bytes, %v, with %d files", len(got), err, fileCount(j))
	}
	commit(t, j, Edit{Job: "b", Drop: true})
	if jobs, _ := j.Jobs(); !slices.Equal(jobs, []string{"a"}) || fileCount(j) != 0 {
		t.Errorf("left are %v, and %d files", jobs, fileCount(j))
	}
}

func TestAFailedCommitChangesNothing(t *testing.T) {
	j := open(t, t.TempDir())
	commit(t, j, Edit{Job: "a", Put: []Entry{{Key{'l', 1}, large}}})
	err := j.Commit([]Edit{{Job: "a", Clear: []Key{{'l', math.MaxUint64}}, Put: []Entry{{Key{'l', 2}, large}}}, {Job: "", Put: []Entry{{}}}})
	if got, _ := j.Get("a", Key{'l', 1}); err == nil || !bytes.Equal(got, large) || fileCount(j) != 1 {
		t.Errorf("%v; %d bytes, with %d files", err, len(got), fileCount(j))
	}
}

func TestDamageAndNewerFormatsAreNoticed(t *testing.T) {
	dir := t.TempDir()
	j := open(t, dir)
	commit(t, j, Edit{Job: "a", Put: []Entry{{Key{'l', 1}, large}}})
	files, _ := filepath.Glob(filepath.Join(j.files.dir, "*"))
	if err := os.Truncate(files[0], 100); err != nil {
		t.Fatal(err)
	}
	if _, err := j.Get("a", Key{'l', 1}); err == nil {
		t.Error("a cut value was returned")
	}
	if err := j.db.Update(func(tx *bolt.Tx) error { return tx.Bucket(formatBucket).Put(versionKey, []byte("99")) }); err != nil {
		t.Fatal(err)
	}
	_ = j.Close()
	if _, err := Open(dir, false); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("a newer journal: %v", err)
	}
}
