package guestcache

import (
	"bytes"
	"crypto/sha256"
	"os"
	"strings"
	"testing"
	"time"
)

const size = 1 << 20

func content(fill byte) ([]byte, Hash) {
	data := bytes.Repeat([]byte{fill}, size)
	return data, sha256.Sum256(data)
}

func open(t *testing.T, dir string) *Store {
	t.Helper()
	s, err := Open(dir, 5*size/2)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func put(s *Store, fill byte) (*Pin, error) {
	data, hash := content(fill)
	return s.Put(hash, size, bytes.NewReader(data))
}

func has(s *Store, fill byte) bool {
	_, hash := content(fill)
	pin := s.Get(hash)
	if pin != nil {
		pin.Release()
	}
	return pin != nil
}

func TestNothingPartialOrWrongIsKept(t *testing.T) {
	s := open(t, t.TempDir())
	data, hash := content(1)
	other, _ := content(2)
	for message, sent := range map[string][]byte{"cut off": data[:size/2], "hash is wrong": other} {
		_, err := s.Put(hash, size, bytes.NewReader(sent))
		left, _ := os.ReadDir(s.incoming())
		if err == nil || !strings.Contains(err.Error(), message) || has(s, 1) || len(left) > 0 {
			t.Errorf("%s: %v, leaving %v", message, err, left)
		}
	}
}

func TestDamageOnDiskIsNoticedAfterARestart(t *testing.T) {
	dir := t.TempDir()
	pin, err := put(open(t, dir), 1)
	if err != nil || !has(open(t, dir), 1) {
		t.Fatal("the blob wasn't kept:", err)
	}
	if err := os.Truncate(pin.Path, 10); err != nil || has(open(t, dir), 1) {
		t.Error("a damaged blob was served:", err)
	}
}

func TestOnlyUnusedBlobsAreEvictedOldestFirst(t *testing.T) {
	s := open(t, t.TempDir())
	first, _ := put(s, 1)
	second, _ := put(s, 2)
	if _, err := put(s, 3); err == nil || !strings.Contains(err.Error(), "full") {
		t.Fatal("a store full of pinned blobs:", err)
	}
	first.Release()
	second.Release()
	if err := os.Chtimes(second.Path, time.Time{}, time.Now().Add(-time.Hour)); err != nil {
		t.Fatal(err)
	}
	if _, err := put(s, 3); err != nil || !has(s, 1) || has(s, 2) {
		t.Errorf("%v; kept the newer: %v, the older: %v", err, has(s, 1), has(s, 2))
	}
}
