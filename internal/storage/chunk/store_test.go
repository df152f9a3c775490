package chunk

import (
	"crypto/sha256"
	"errors"
	"os"
	"testing"

	"github.com/javelin/javelin/internal/storage/guestcache"
)

func hashOf(text string) guestcache.Hash { return sha256.Sum256([]byte(text)) }

func open(t *testing.T, dir string, chunks ...string) *Store {
	t.Helper()
	s, err := Open(dir, 2*leastCost)
	for _, text := range chunks {
		err = errors.Join(err, s.Put(hashOf(text), []byte(text), true))
	}
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestTheLeastRecentlyUsedMakesRoom(t *testing.T) {
	s := open(t, t.TempDir(), "a", "b")
	data, err := s.Get(hashOf("a"))
	err = errors.Join(err, s.Put(hashOf("c"), []byte("c"), false))
	if err != nil || string(data) != "a" {
		t.Fatal(data, err)
	}
	if _, err := os.Stat(s.path(hashOf("b"))); err == nil || !s.Has(hashOf("a")) || s.Size() != 2*leastCost {
		t.Errorf("b must go and a must stay, in %d bytes", s.Size())
	}
}

func TestHoldsOutlastARestart(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir, "a", "b")
	for _, hold := range [][2]string{{"one", "a"}, {"one", "b"}, {"two", "b"}} {
		if here, err := s.Hold(hold[0], hashOf(hold[1]), true); !here || err != nil {
			t.Fatal(here, err)
		}
	}
	s = open(t, dir)
	if err := s.Put(hashOf("c"), []byte("c"), false); !errors.Is(err, ErrFull) {
		t.Fatal("a held chunk made room:", err)
	}
	s.Release("one")
	s = open(t, dir, "c", "d")
	if s.Has(hashOf("a")) || !s.Has(hashOf("b")) {
		t.Error("only b is still held")
	}
}

func TestADamagedChunkIsRefusedAndCanBeReplaced(t *testing.T) {
	dir := t.TempDir()
	running, restarted := open(t, dir, "a"), open(t, dir)
	for _, s := range []*Store{running, restarted} {
		if err := os.WriteFile(s.path(hashOf("a")), []byte("b"), 0o600); err != nil {
			t.Fatal(err)
		}
		if data, err := s.Get(hashOf("a")); !errors.Is(err, ErrDamaged) || s.Has(hashOf("a")) || s.Size() != 0 {
			t.Errorf("got %q, %v", data, err)
		}
	}
	if data, err := open(t, dir, "a").Get(hashOf("a")); string(data) != "a" {
		t.Error(err)
	}
}

func TestRecentLoadsEachChunkOnceWhileItFits(t *testing.T) {
	r, loads := Recent{Most: 2}, ""
	for _, letter := range "ababcbab" {
		text := string(letter)
		data, err := r.Get(hashOf(text), func() ([]byte, error) {
			loads += text
			return []byte(text), nil
		})
		if string(data) != text {
			t.Fatal(data, err)
		}
	}
	if loads != "abca" {
		t.Errorf("it loaded %s", loads)
	}
}

func TestShedDeletesAllThatNobodyHolds(t *testing.T) {
	s := open(t, t.TempDir(), "a", "b")
	if here, err := s.Hold("one", hashOf("a"), false); !here || err != nil {
		t.Fatal(here, err)
	}
	s.Shed()
	if _, err := os.Stat(s.path(hashOf("b"))); err == nil || s.Has(hashOf("b")) || s.Size() != leastCost {
		t.Errorf("b is still here, in %d bytes", s.Size())
	}
	if _, err := s.Get(hashOf("a")); err != nil {
		t.Error("the held chunk:", err)
	}
}
