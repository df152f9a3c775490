package journal

import (
	"bytes"
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	bolt "go.etcd.io/bbolt"
)

var seeds = flag.Int("seeds", 50, "how many seeds each kind of damage gets")

// harm is a kind of damage to journal.db.
type harm struct {
	name  string
	apply func(file *os.File, size int64, random *rand.Rand) error
}

var (
	truncation = harm{"truncation", func(file *os.File, size int64, random *rand.Rand) error {
		return file.Truncate(random.Int64N(size) >> random.IntN(20))
	}}
	zeroedPage = harm{"a page of zeros", func(file *os.File, size int64, random *rand.Rand) error {
		_, err := file.WriteAt(make([]byte, os.Getpagesize()), randomPage(size, random))
		return err
	}}
	headerBit = harm{"a bit of a page's header", func(file *os.File, size int64, random *rand.Rand) error {
		return flipBit(file, randomPage(size, random)+random.Int64N(pageHeaderSize), random.IntN(8))
	}}
	earlyBit = harm{"a bit near a page's start", func(file *os.File, size int64, random *rand.Rand) error {
		return flipBit(file, randomPage(size, random)+random.Int64N(128), random.IntN(8))
	}}
	anyBit = harm{"any bit", func(file *os.File, size int64, random *rand.Rand) error {
		return flipBit(file, random.Int64N(size), random.IntN(8))
	}}
)

func randomPage(fileSize int64, random *rand.Rand) (offset int64) {
	pageSize := int64(os.Getpagesize())
	return random.Int64N(fileSize/pageSize) * pageSize
}

func flipBit(file *os.File, offset int64, bit int) error {
	var b [1]byte
	if _, err := file.ReadAt(b[:], offset); err != nil {
		return err
	}
	b[0] ^= 1 << bit
	_, err := file.WriteAt(b[:], offset)
	return err
}

func (h harm) inflict(t *testing.T, dir string, seed int) {
	t.Helper()
	file, err := os.OpenFile(filepath.Join(dir, "journal.db"), os.O_RDWR, 0)
	must(t, err)
	defer file.Close()
	info, err := file.Stat()
	must(t, err)
	must(t, h.apply(file, info.Size(), rand.New(rand.NewPCG(uint64(seed), 1))))
}

// specimen is a journal with branches, long pages, inline buckets, free pages and a large value.
func specimen(t testing.TB) (dir string, want model) {
	t.Helper()
	dir = t.TempDir()
	j := openVolatile(t, dir)
	want = model{}
	want.commit(t, j, fill("deep", 150, 150), fill("gone", 20, 500), fill("wide", 3, 5000), fill("large", 1, maxInline+1))
	for i := range 12 {
		want.commit(t, j, fill(fmt.Sprint("small", i), 2, 200))
	}
	want.commit(t, j, Edit{Job: "gone", Drop: true})
	must(t, j.Close())
	return dir, want
}

func readDatabase(t *testing.T, dir string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(dir, "journal.db"))
	must(t, err)
	return data
}

func copyFolder(t *testing.T, from, to string) {
	t.Helper()
	must(t, os.RemoveAll(to))
	must(t, os.CopyFS(to, os.DirFS(from)))
}

func isExplained(err error) bool {
	return err != nil && strings.Contains(err.Error(), "is damaged (") && strings.Contains(err.Error(), "javelin restore")
}

// start opens a harmed journal, and reports whether the harm was noticed. What passes
// unnoticed must be harmless: all that the start accepts can be read, edited and dropped.
func start(t *testing.T, dir string, want model) (noticed bool) {
	t.Helper()
	before := readDatabase(t, dir)
	j, err := Open(dir, true)
	if err != nil {
		// A flipped digit makes the version a later one.
		if !isExplained(err) && !strings.Contains(err.Error(), "upgrade") {
			t.Fatal(err)
		}
		if !bytes.Equal(before, readDatabase(t, dir)) || fileCount(dir) != 1 {
			t.Fatalf("the folder was changed, after %v", err)
		}
		return true
	}
	defer j.Close()
	left := maps.Clone(want)
	for job := range want {
		// The broker's first read of a job, whichever that is, must find the damage.
		if _, err := j.Get(job, Key{'c', 0}); isExplained(err) {
			noticed = true
			commit(t, j, Edit{Job: job, Drop: true})
			delete(left, job)
		}
	}
	left.compare(t, j)
	for job := range want {
		commit(t, j, Edit{Job: job, Clear: []Key{{'l', 40}}, Put: fill(job, 1, 10).Put})
		commit(t, j, Edit{Job: job, Drop: true})
	}
	must(t, j.Close())
	must(t, Check(dir))
	return noticed
}

// forEachHarm gives try a fresh copy of the specimen for each seed, and requires that some harm is noticed.
func forEachHarm(t *testing.T, harms []harm, try func(t *testing.T, h harm, seed int, dir string, want model) (noticed bool)) {
	original, want := specimen(t)
	for _, h := range harms {
		t.Run(h.name, func(t *testing.T) {
			t.Parallel()
			dir := filepath.Join(t.TempDir(), "copy")
			seed := 0
			defer func() { t.Log("last seed:", seed) }()
			noticed := 0
			for seed = range *seeds {
				copyFolder(t, original, dir)
				if try(t, h, seed, dir, want) {
					noticed++
				}
			}
			if noticed == 0 {
				t.Error("no damage was noticed")
			}
		})
	}
}

func TestDamageIsFoundAtTheStart(t *testing.T) {
	t.Parallel()
	harms := []harm{truncation, zeroedPage, headerBit, earlyBit, anyBit}
	forEachHarm(t, harms, func(t *testing.T, h harm, seed int, dir string, want model) bool {
		h.inflict(t, dir, seed)
		return start(t, dir, want)
	})
}

func TestAFileThatIsCutOrWipedWhileInUseGivesErrors(t *testing.T) {
	t.Parallel()
	forEachHarm(t, []harm{truncation, zeroedPage}, func(t *testing.T, h harm, seed int, dir string, want model) bool {
		j, err := Open(dir, true)
		must(t, err)
		defer j.Close()
		h.inflict(t, dir, seed)
		var errs []error
		for job, values := range want {
			for key, value := range values {
				got, err := j.Get(job, key)
				if err == nil && !bytes.Equal(got, value) {
					t.Fatalf("%s %v has changed unnoticed", job, key)
				}
				errs = append(errs, err)
			}
		}
		errs = append(errs, j.Commit([]Edit{fill("new", 1, 10)}))
		for _, err := range errs {
			if err != nil && !isExplained(err) && !errors.Is(err, ErrMissing) {
				t.Fatal(err)
			}
		}
		return slices.ContainsFunc(errs, isExplained)
	})
}

// FuzzOpen overwrites any part of the database.
func FuzzOpen(f *testing.F) {
	original, _ := specimen(f)
	f.Add(uint32(2*os.Getpagesize()+10), []byte{0xff, 0xff})
	f.Fuzz(func(t *testing.T, offset uint32, patch []byte) {
		dir := filepath.Join(t.TempDir(), "copy")
		copyFolder(t, original, dir)
		data := readDatabase(t, dir)
		copy(data[int(offset%uint32(len(data))):], patch)
		must(t, os.WriteFile(filepath.Join(dir, DatabaseName), data, 0o600))
		j, err := Open(dir, true)
		if err != nil {
			return
		}
		defer j.Close()
		jobs, err := j.Jobs()
		must(t, err)
		for _, job := range jobs {
			commit(t, j, Edit{Job: job, Drop: true})
		}
	})
}

// Release 1 commits without renewing the seal.
func TestAJournalThatRelease1HasEditedOpens(t *testing.T) {
	dir, want := specimen(t)
	db, err := bolt.Open(filepath.Join(dir, DatabaseName), 0o600, nil)
	must(t, err)
	must(t, db.Update(func(tx *bolt.Tx) error { return tx.Bucket(jobsBucket).DeleteBucket([]byte("deep")) }))
	must(t, db.Close())
	delete(want, "deep")
	want.compare(t, open(t, dir))
}

func TestAPageThatLeadsToItselfIsDamage(t *testing.T) {
	dir, _ := specimen(t)
	db, err := bolt.Open(filepath.Join(dir, "journal.db"), 0o600, nil)
	must(t, err)
	var branch uint64
	must(t, db.View(func(tx *bolt.Tx) error {
		branch = uint64(tx.Bucket(jobsBucket).Bucket([]byte("deep")).Root())
		return nil
	}))
	must(t, db.Close())

	file, err := os.OpenFile(filepath.Join(dir, "journal.db"), os.O_RDWR, 0)
	must(t, err)
	defer file.Close()
	const firstChild = 16 + 8 // after the page's header, and the first key's place and size
	_, err = file.WriteAt(binary.NativeEndian.AppendUint64(nil, branch), int64(branch)*int64(os.Getpagesize())+firstChild)
	must(t, err)

	if _, err := Open(dir, true); !isExplained(err) {
		t.Error(err)
	}
}

func TestAFlippedBitInAValueCostsOnlyItsJob(t *testing.T) {
	original, want := specimen(t)
	names, err := os.ReadDir(filepath.Join(original, "journal-values"))
	must(t, err)
	for _, c := range []struct {
		what, job   string
		near        []byte
		offset, bit int
	}{
		{"a small value", "wide", want["wide"][Key{'l', 0}], 100, 0},
		{"a file's name", "large", []byte(names[0].Name()), 3, 0},
		{"a file's tag", "large", []byte(names[0].Name()), -headerSize, 4},
	} {
		dir := filepath.Join(t.TempDir(), "copy")
		copyFolder(t, original, dir)
		data := readDatabase(t, dir)
		// Free pages may have older copies.
		for at := range data {
			if bytes.HasPrefix(data[at:], c.near) {
				data[at+c.offset] ^= 1 << c.bit
			}
		}
		must(t, os.WriteFile(filepath.Join(dir, "journal.db"), data, 0o600))

		j := openVolatile(t, dir)
		if _, err := j.Get(c.job, Key{'l', 0}); !isExplained(err) || fileCount(dir) != 1 {
			t.Errorf("%s: %v, with %d files", c.what, err, fileCount(dir))
		}
		if _, err := j.Get("deep", Key{'l', 0}); err != nil {
			t.Errorf("%s: another job: %v", c.what, err)
		}
		anew := fill(c.job, 1, 10)
		anew.Drop = true
		commit(t, j, anew)
		if _, err := j.Get(c.job, Key{'l', 0}); err != nil {
			t.Errorf("%s: the job after a new start: %v", c.what, err)
		}
	}
}

func TestAnotherProgramsDatabaseIsLeftAlone(t *testing.T) {
	dir := t.TempDir()
	db, err := bolt.Open(filepath.Join(dir, "journal.db"), 0o600, nil)
	must(t, err)
	must(t, db.Update(func(tx *bolt.Tx) error {
		_, err := tx.CreateBucket([]byte("recipes"))
		return err
	}))
	must(t, db.Close())
	before := readDatabase(t, dir)
	if _, err := Open(dir, true); !isExplained(err) || !bytes.Equal(before, readDatabase(t, dir)) {
		t.Errorf("it was opened or changed: %v", err)
	}
}

func TestALockedJournalIsInUseAndNotDamaged(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	openVolatile(t, dir)
	_, err := Open(dir, true)
	if err == nil || !strings.Contains(err.Error(), "in use by another process") || strings.Contains(err.Error(), "damaged") {
		t.Error(err)
	}
}
