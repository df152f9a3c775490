package journal

import (
	"bytes"
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	bolt "go.etcd.io/bbolt"
)

var large = bytes.Repeat([]byte("x"), maxInline+1)

func commit(t testing.TB, j *Journal, edits ...Edit) {
	t.Helper()
	must(t, j.Commit(edits))
}

func TestValuesLastUntilClearedAndLeaveNoFiles(t *testing.T) {
	dir := t.TempDir()
	j := open(t, dir)
	commit(t, j,
		Edit{Job: "a", Put: []Entry{
			{Key{'l', 1}, large}, {Key{'l', 2}, large}, {Key{'l', 300}, []byte("small")}, {Key{'r', 1}, large},
		}},
		Edit{Job: "b", Put: []Entry{{Key{'l', 1}, large}}})
	commit(t, j, Edit{Job: "a", Clear: []Key{{'l', 2}}, Put: []Entry{{Key{'r', 1}, []byte("replaced")}}})
	must(t, os.WriteFile(filepath.Join(dir, "journal-values", "from a commit that was cut short"), large, 0o600))
	must(t, j.Close())

	j = open(t, dir)
	for key, want := range map[Key]string{{'l', 1}: "", {'l', 2}: "", {'l', 300}: "small", {'r', 1}: "replaced"} {
		got, err := j.Get("a", key)
		if string(got) != want || errors.Is(err, ErrMissing) != (want == "") {
			t.Errorf("%v: %q, %v", key, got, err)
		}
	}
	if seqs, err := j.Seqs("a", Key{'l', 0}, 10); !slices.Equal(seqs, []uint64{300}) {
		t.Errorf("the values of one kind are %v: %v", seqs, err)
	}
	if got, err := j.Get("b", Key{'l', 1}); !bytes.Equal(got, large) || fileCount(dir) != 1 {
		t.Errorf("%d bytes, %v, with %d files", len(got), err, fileCount(dir))
	}
	commit(t, j, Edit{Job: "b", Drop: true})
	if jobs, _ := j.Jobs(); !slices.Equal(jobs, []string{"a"}) || fileCount(dir) != 0 {
		t.Errorf("left are %v, and %d files", jobs, fileCount(dir))
	}
}

func TestAFailedCommitChangesNothing(t *testing.T) {
	dir := t.TempDir()
	j := open(t, dir)
	commit(t, j, Edit{Job: "a", Put: []Entry{{Key{'l', 1}, large}}})
	replace := Edit{Job: "a", Clear: []Key{{'l', math.MaxUint64}}, Put: []Entry{{Key{'l', 2}, large}}}
	nameless := Edit{Job: "", Put: []Entry{{}}}
	err := j.Commit([]Edit{replace, nameless})
	if got, _ := j.Get("a", Key{'l', 1}); err == nil || !bytes.Equal(got, large) || fileCount(dir) != 1 {
		t.Errorf("%v; %d bytes, with %d files", err, len(got), fileCount(dir))
	}
	commit(t, j, replace)
}

func TestCutValuesAndNewerFormatsAreNoticed(t *testing.T) {
	dir := t.TempDir()
	j := open(t, dir)
	commit(t, j, Edit{Job: "a", Put: []Entry{{Key{'l', 1}, large}}})
	files, _ := filepath.Glob(filepath.Join(dir, "journal-values", "*"))
	must(t, os.Truncate(files[0], 100))
	if _, err := j.Get("a", Key{'l', 1}); !isExplained(err) {
		t.Errorf("a cut value: %v", err)
	}
	must(t, j.Close())

	db, err := bolt.Open(filepath.Join(dir, "journal.db"), 0o600, nil)
	must(t, err)
	must(t, db.Update(func(tx *bolt.Tx) error { return tx.Bucket(formatBucket).Put(versionKey, []byte("99")) }))
	must(t, db.Close())
	if _, err := Open(dir, false); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("a newer journal: %v", err)
	}
}

// The checks are strict, so this looks for a shape that bbolt writes and they refuse.
func TestAHealthyJournalIsNeverCalledDamaged(t *testing.T) {
	t.Parallel()
	for seed := range uint64(*seeds / 50) {
		random := rand.New(rand.NewPCG(seed, 2))
		dir := t.TempDir()
		want := model{}
		for range 10 {
			j := openVolatile(t, dir)
			for range 40 {
				want.commit(t, j, randomEdit(random), randomEdit(random), randomEdit(random))
			}
			want.compare(t, j)
			must(t, j.Close())
		}
	}
}

func TestAReaderSeesWholeValuesWhileTheyAreReplaced(t *testing.T) {
	j := openVolatile(t, t.TempDir())
	edit := fill("a", 2, maxInline+1)
	commit(t, j, edit)
	var reader sync.WaitGroup
	defer reader.Wait()
	reader.Go(func() {
		for range 2000 {
			if got, err := j.Get("a", Key{'l', 1}); !bytes.Equal(got, edit.Put[1].Value) {
				t.Error("a read during a commit:", err)
				return
			}
		}
	})
	for range 200 {
		commit(t, j, edit)
	}
}
