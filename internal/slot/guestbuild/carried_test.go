package guestbuild

import (
	"archive/zip"
	"crypto/sha256"
	"os"
	"path/filepath"
	"testing"
)

func TestACarriedGuestIsDescribedWithoutBeingRead(t *testing.T) {
	const platform = "linux/amd64"
	guest := []byte("a guest")
	client := filepath.Join(t.TempDir(), "client")
	if err := os.WriteFile(client, []byte("an executable"), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := AppendGuests(client, "digest", map[string][]byte{platform: guest}); err != nil {
		t.Fatal(err)
	}
	archive, err := zip.OpenReader(client)
	if err != nil {
		t.Fatal(err)
	}
	carried := &Carried{archive}
	defer carried.Close()

	if hash, size, found := carried.Describe(platform); !found || hash != sha256.Sum256(guest) || size != int64(len(guest)) {
		t.Errorf("got %x, %d, %v", hash, size, found)
	}
	if _, _, found := carried.Describe("linux/arm64"); found {
		t.Error("a guest that was left out is described")
	}
	archive.File[0].Comment = ""
	if _, _, found := carried.Describe(platform); found {
		t.Error("a guest with no hash is described")
	}
}
