//go:build linux || darwin

package tree

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"testing"
	"testing/synctest"
	"time"
)

// remembering packs one file again and again, with the memo of the time before.
type remembering struct {
	*testing.T
	folder string
	memo   []byte
}

func newRemembering(t *testing.T) *remembering {
	r := &remembering{T: t, folder: t.TempDir()}
	r.write("input", "first")
	return r
}

// write gives every file the same time, as rsync and tar can.
func (r *remembering) write(name, text string) {
	write(r, r.folder, name, text)
	must(r, os.Chtimes(filepath.Join(r.folder, name), longAgo, longAgo))
}

func (r *remembering) changed() time.Time {
	info, err := os.Stat(filepath.Join(r.folder, "input"))
	must(r, err)
	return time.Unix(0, versionOf(info).changed)
}

// packAfter packs the file as if so long had passed since it last changed.
func (r *remembering) packAfter(age time.Duration) (packed *Packed, wasRead bool) {
	var sources []Source
	synctest.Test(r.T, func(t *testing.T) {
		<-time.After(time.Until(r.changed().Add(age)))
		sources = scan(t, &Scanner{}, r.folder)
	})
	open := sources[0].Open
	sources[0].Open = func() (Contents, error) {
		wasRead = true
		return open()
	}
	memo := ReadMemo(r.memo)
	packed, err := (&Packer{Put: newStore().put, Memo: memo}).Pack(r.Context(), sources)
	must(r, err)
	if data := memo.Bytes(); data != nil {
		r.memo = data
	}
	return packed, wasRead
}

func TestAFileThatHasSettledIsReadOnce(t *testing.T) {
	r := newRemembering(t)
	first, _ := r.packAfter(time.Hour)
	second, wasRead := r.packAfter(time.Hour)
	if wasRead || second.Digest != first.Digest || !reflect.DeepEqual(second.Tree, first.Tree) || len(second.Unsent) != 1 {
		t.Fatalf("read again: %v; got %+v, want %+v and its chunk", wasRead, second, first)
	}
	if chunk, err := second.Unsent[0].Load(); err != nil || string(chunk[1:]) != "first" || second.Unsent[0].Size != len(chunk) {
		t.Errorf("its chunk is %q: %v", chunk, err)
	}
	r.write("input", "other")
	if _, err := second.Unsent[0].Load(); !errors.Is(err, ErrChanged) {
		t.Errorf("the chunk of a file that has changed since: got %v", err)
	}
}

func TestAFileThatChangedRecentlyIsNeitherRememberedNorTrusted(t *testing.T) {
	r := newRemembering(t)
	// The last age is that of a file whose server's clock is ahead.
	for i, age := range []time.Duration{settledAfter, time.Hour, settledAfter, -time.Hour} {
		if _, wasRead := r.packAfter(age); !wasRead {
			t.Errorf("run %d, %v after the change, trusted the memo", i+1, age)
		}
	}
}

func TestAFileIsReadAgainAfterAChangeThatKeepsItsSizeAndTime(t *testing.T) {
	changes := map[string]func(*remembering){
		"in place": func(r *remembering) {
			// The file system's clock moves in steps.
			for was := r.changed(); r.changed().Equal(was); {
				r.write("input", "other")
			}
		},
		"by renaming": func(r *remembering) {
			r.write("new", "other")
			must(r, os.Rename(filepath.Join(r.folder, "new"), filepath.Join(r.folder, "input")))
		},
	}
	for name, change := range changes {
		r := newRemembering(t)
		first, _ := r.packAfter(time.Hour)
		change(r)
		if second, wasRead := r.packAfter(time.Hour); !wasRead || second.Digest == first.Digest {
			t.Errorf("a change %s went unnoticed", name)
		}
	}
}

func TestAMemoThatIsCutShortIsForgotten(t *testing.T) {
	r := newRemembering(t)
	first, _ := r.packAfter(time.Hour)
	r.memo = r.memo[:len(r.memo)-1]
	if second, wasRead := r.packAfter(time.Hour); !wasRead || second.Digest != first.Digest {
		t.Errorf("read again: %v; the digests are %x and %x", wasRead, first.Digest, second.Digest)
	}
}
