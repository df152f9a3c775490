package backup

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"log/slog"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/javelin/javelin/internal/storage/chunk"
	"github.com/javelin/javelin/internal/storage/guestcache"
	"github.com/javelin/javelin/internal/storage/journal"
	"github.com/javelin/javelin/internal/storage/statedir"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}

func hashOf(text string) guestcache.Hash { return sha256.Sum256([]byte(text)) }

// fakeBroker has a broker's folder open, as a real one does.
type fakeBroker struct {
	Stores
	dir  string
	stop func()
}

func startBroker(t testing.TB, dir string) fakeBroker {
	t.Helper()
	lock, err := statedir.Lock(dir, "broker")
	must(t, err)
	b := fakeBroker{dir: dir}
	b.Journal, err = journal.Open(dir, true)
	must(t, err)
	b.Data, err = chunk.Open(filepath.Join(dir, dataFolder), 1<<30)
	must(t, err)
	b.Guests, err = guestcache.Open(filepath.Join(dir, guestsFolder), 1<<30)
	must(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	port, err := Listen(ctx, dir, b.Stores, slog.New(slog.DiscardHandler))
	must(t, err)
	var serving sync.WaitGroup
	serving.Go(func() { port.Run(ctx) })
	b.stop = sync.OnceFunc(func() {
		cancel()
		serving.Wait()
		must(t, errors.Join(b.Journal.Close(), lock.Close()))
	})
	t.Cleanup(b.stop)
	return b
}

var (
	resultKey = journal.Key{Kind: 'r'}
	result    = bytes.Repeat([]byte("large "), 10_000)
)

// busyBroker has one job with a guest and a chunk, and also a guest and a chunk that no job needs.
func busyBroker(t testing.TB) fakeBroker {
	t.Helper()
	b := startBroker(t, t.TempDir())
	must(t, os.WriteFile(filepath.Join(b.dir, brokerFile), []byte("identity"), 0o600))
	must(t, b.Journal.Commit([]journal.Edit{{Job: "job", Put: []journal.Entry{{Key: resultKey, Value: result}}}}))
	for _, text := range []string{"needed", "spare"} {
		must(t, b.Data.Put(hashOf(text), []byte(text), false))
		pin, err := b.Guests.Put(hashOf(text), int64(len(text)), strings.NewReader(text))
		must(t, err)
		if text == "spare" {
			pin.Release()
		}
	}
	_, err := b.Data.Hold("job", hashOf("needed"), false)
	must(t, err)
	return b
}

func backUp(t testing.TB, dir string) []byte {
	t.Helper()
	var file bytes.Buffer
	must(t, Write(t.Context(), dir, &file))
	return file.Bytes()
}

func restore(t testing.TB, file []byte, dir string, replace bool) (replaced string, err error) {
	t.Helper()
	archive, err := Read("FILE", bytes.NewReader(file))
	if err != nil {
		return "", err
	}
	return archive.Restore(t.Context(), dir, replace)
}

// filesIn returns the contents of all files under dir but locks.
func filesIn(t testing.TB, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.HasSuffix(name, ".lock") {
			return err
		}
		content, err := os.ReadFile(filepath.Join(dir, name))
		files[name] = string(content)
		return err
	}))
	return files
}

// wantBusyBroker requires that a back-up brings back the job of busyBroker.
func wantBusyBroker(t *testing.T, file []byte) fakeBroker {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "new", "folder")
	_, err := restore(t, file, dir, false)
	must(t, err)
	b := startBroker(t, dir)
	if got, err := b.Journal.Get("job", resultKey); !bytes.Equal(got, result) {
		t.Error("the job's result:", err)
	}
	if _, err := b.Data.Get(hashOf("needed")); err != nil || !b.Data.Holds("job", hashOf("needed")) {
		t.Error("the job's chunk is missing or not held:", err)
	}
	if b.Guests.Get(hashOf("needed")) == nil {
		t.Error("the job's guest is missing")
	}
	if b.Data.Has(hashOf("spare")) {
		t.Error("a chunk that no job needs was copied")
	}
	return b
}

func TestARunningOrStoppedBrokerComesBack(t *testing.T) {
	b := busyBroker(t)
	if wantBusyBroker(t, backUp(t, b.dir)).Guests.Get(hashOf("spare")) != nil {
		t.Error("a guest that no job needs was copied")
	}
	b.stop()
	before := filesIn(t, b.dir)
	wantBusyBroker(t, backUp(t, b.dir))
	if !maps.Equal(before, filesIn(t, b.dir)) {
		t.Error("the back-up changed the folder")
	}
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(data []byte) (int, error) { return f(data) }

func TestAJobThatIsDeletedDuringABackUpStaysWholeInIt(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("on Windows a commit may have to wait for the copy")
	}
	b := busyBroker(t)
	deleteJob := sync.OnceFunc(func() {
		must(t, b.Journal.Commit([]journal.Edit{{Job: "job", Drop: true}}))
		b.Data.Release("job")
		b.Data.Shed()
	})
	var stream bytes.Buffer
	entries := tar.NewWriter(writerFunc(func(data []byte) (int, error) {
		deleteJob()
		return stream.Write(data)
	}))
	must(t, packer{b.dir, entries}.addOpenStores(b.Stores))
	must(t, entries.Close())

	wantBusyBroker(t, forge(t, brokerManifest, func(p packer) {
		must(t, p.addEntries(tar.NewReader(&stream)))
	}))
	b.Data.Shed()
	if b.Data.Has(hashOf("needed")) {
		t.Error("the back-up still holds the chunk")
	}
}

const brokerManifest = `{"version": 1, "role": "broker"}`

// forge makes a back-up with a broker's identity and whatever add adds.
func forge(t testing.TB, manifest string, add func(packer)) []byte {
	t.Helper()
	var file bytes.Buffer
	zipped := gzip.NewWriter(&file)
	p := packer{entries: tar.NewWriter(zipped)}
	must(t, p.addBytes(manifestName, []byte(manifest)))
	must(t, p.addBytes(brokerFile, []byte("identity")))
	add(p)
	must(t, errors.Join(p.entries.Close(), zipped.Close()))
	return file.Bytes()
}

func TestAWrongFileChangesNothing(t *testing.T) {
	nothing := func(packer) {}
	with := func(entry tar.Header) []byte {
		return forge(t, brokerManifest, func(p packer) { must(t, p.entries.WriteHeader(&entry)) })
	}
	parent := t.TempDir()
	dir := filepath.Join(parent, "server")
	must(t, statedir.Write(filepath.Join(dir, brokerFile), "the present identity"))
	before := filesIn(t, parent)
	for _, c := range []struct {
		file []byte
		want string
	}{
		{nil, "FILE is not a Javelin back-up"},
		{[]byte("a letter that is long enough for a header"), "FILE is not a Javelin back-up"},
		{forge(t, `{"version": 3}`, nothing), "upgrade it"},
		{forge(t, `{"version": 1, "role": "../elsewhere"}`, nothing), "its manifest is wrong"},
		{forge(t, `{"version": 1, "role": "bns"}`, nothing), "lacks the server's identity"},
		{with(tar.Header{Name: "../escaped"}), "no file of a server"},
		{with(tar.Header{Name: filepath.ToSlash(filepath.Join(parent, "escaped"))}), "no file of a server"},
		{with(tar.Header{Name: "broker-data/../.."}), "no file of a server"},
		{with(tar.Header{Name: "host.json"}), "no file of a server"},
		{with(tar.Header{Name: "rules.json", Typeflag: tar.TypeSymlink, Linkname: parent}), "no file of a server"},
		{with(tar.Header{Name: brokerFile}), "twice"},
		{with(tar.Header{Name: journal.DatabaseName}), "holds a journal that can't be used"},
	} {
		_, err := restore(t, c.file, dir, true)
		wantError(t, err, c.want)
		if !maps.Equal(before, filesIn(t, parent)) {
			t.Fatalf("files were changed, before %v", err)
		}
	}
}

func TestACutOrAFlippedBitIsNeverRestored(t *testing.T) {
	file := backUp(t, busyBroker(t).dir)
	intact := t.TempDir()
	_, err := restore(t, file, intact, false)
	must(t, err)
	random := rand.New(rand.NewPCG(1, 1))
	for i := range 60 {
		harmed := bytes.Clone(file)
		switch {
		case i < 10:
			harmed = harmed[:len(file)-1-i]
		case i < 30:
			harmed = harmed[:random.IntN(len(file))]
		default:
			harmed[random.IntN(len(file))] ^= 1 << random.IntN(8)
		}
		dir := t.TempDir()
		_, err := restore(t, harmed, dir, false)
		want := map[string]string{}
		if err == nil && len(harmed) == len(file) { // a few bits of gzip mean nothing
			want = filesIn(t, intact)
		} else {
			wantError(t, err, "back-up")
		}
		if !maps.Equal(want, filesIn(t, dir)) {
			t.Fatalf("case %d left wrong files: %v", i, err)
		}
	}
}

func FuzzRestore(f *testing.F) {
	unzipped, err := gzip.NewReader(bytes.NewReader(forge(f, brokerManifest, func(packer) {})))
	must(f, err)
	seed, err := io.ReadAll(unzipped)
	must(f, err)
	f.Add(seed)
	f.Fuzz(func(t *testing.T, entries []byte) {
		var file bytes.Buffer
		zipped := gzip.NewWriter(&file)
		_, err := zipped.Write(entries)
		must(t, errors.Join(err, zipped.Close()))
		parent := t.TempDir()
		_, err = restore(t, file.Bytes(), filepath.Join(parent, "server"), false)
		for path := range filesIn(t, parent) {
			if name, inside := strings.CutPrefix(path, "server/"); err != nil || !inside || !isServerFile(name) {
				t.Errorf("%s was written, with the error %v", path, err)
			}
		}
	})
}

func TestRestoreDestroysNothing(t *testing.T) {
	b := busyBroker(t)
	file := backUp(t, b.dir)
	_, err := restore(t, file, b.dir, true)
	wantError(t, err, "a server is running")
	b.stop()

	must(t, statedir.Write(filepath.Join(b.dir, "rules.json"), "newer than the back-up"))
	must(t, statedir.Write(filepath.Join(b.dir, "host.json"), "another role's"))
	before := filesIn(t, b.dir)
	_, err = restore(t, file, b.dir, false)
	wantError(t, err, "add --replace")

	replaced, err := restore(t, file, b.dir, true)
	must(t, err)
	after, aside := filesIn(t, b.dir), filesIn(t, replaced)
	for name, content := range before {
		if aside[name] != content && after[name] != content {
			t.Error(name, "is lost")
		}
	}
	if after["rules.json"] != "" || after["host.json"] == "" {
		t.Error("the server's newer file must move, and the host's must stay")
	}
	if again, err := restore(t, file, b.dir, true); err != nil || again == replaced {
		t.Errorf("a second restore moved the files to %s: %v", again, err)
	}
}

func TestARestoreThatWasCutShortMustBeRepeated(t *testing.T) {
	file := backUp(t, busyBroker(t).dir)
	dir := t.TempDir()
	_, err := moveIntoPlace(dir, t.TempDir(), []string{"a file that can't be moved"})
	wantError(t, err, "cut short")
	wantError(t, CheckRestored(dir), "javelin restore --replace")
	_, err = restore(t, file, dir, true)
	must(t, errors.Join(err, CheckRestored(dir)))
}

func TestTheFileIsPrivateAndWholeAndReplacesOnlyABackUp(t *testing.T) {
	b := busyBroker(t)
	folder := t.TempDir()
	path := filepath.Join(folder, "back-up")
	must(t, WriteFile(t.Context(), b.dir, path))
	must(t, WriteFile(t.Context(), b.dir, path))
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 && runtime.GOOS != "windows" {
		t.Error(info, err)
	}
	wantError(t, WriteFile(t.Context(), b.dir, filepath.Join(b.dir, brokerFile)), "is not a back-up")
	wantError(t, WriteFile(t.Context(), b.dir, folder), "is not a back-up")
	wantError(t, WriteFile(t.Context(), b.dir, filepath.Join(folder, "no", "folder")), "a folder that you can write")

	before := filesIn(t, folder)
	wantError(t, WriteFile(t.Context(), t.TempDir(), path), "there is no server")
	must(t, b.Journal.Close())
	wantError(t, WriteFile(t.Context(), b.dir, path), "the broker can't copy its jobs")
	b.stop()
	must(t, os.Truncate(filepath.Join(b.dir, journal.DatabaseName), 5000))
	wantError(t, WriteFile(t.Context(), b.dir, path), "journal.db is damaged")
	if !maps.Equal(before, filesIn(t, folder)) {
		t.Error("a failed back-up changed the earlier one, or left a file")
	}
}

func TestThePortNeedsTheKeyAndTheAnswerNeedsTheProof(t *testing.T) {
	b := busyBroker(t)
	file, err := statedir.Read[portFile](portPath(b.dir), portVersion)
	must(t, err)
	response, err := http.Get("http://" + file.Address)
	must(t, err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusUnauthorized || response.Header.Get(proofHeader) != "" {
		t.Error("with no key:", response.Status, response.Header)
	}
	file.Proof = "that of an earlier run"
	must(t, statedir.Write(portPath(b.dir), file))
	wantError(t, Write(t.Context(), b.dir, io.Discard), "doesn't answer")
}
