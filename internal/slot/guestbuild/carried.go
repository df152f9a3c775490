package guestbuild

import (
	"archive/zip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// A built client carries its guests as a zip archive after the executable, which
// every loader ignores. The archive's folder is the format's version, and each file's comment is its hash.
const carriedFolder = "javelin-guests-1/"

// Carried is the guests of a client that `javelin build` made.
type Carried struct{ archive *zip.ReadCloser }

// OpenCarried returns nil if this program carries no guests.
func OpenCarried() *Carried {
	self, err := os.Executable()
	if err != nil {
		return nil
	}
	archive, err := zip.OpenReader(self)
	if err != nil {
		return nil
	}
	if _, err := fs.Stat(archive, filepath.Clean(carriedFolder)); err != nil {
		_ = archive.Close()
		return nil
	}
	return &Carried{archive}
}

// Build returns the guest for a platform.
func (c *Carried) Build(_ context.Context, platform string) ([]byte, error) {
	program, err := fs.ReadFile(c.archive, carriedFolder+platform)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("this client carries no guest for %s; `javelin build` says why when it leaves one out", platform)
	}
	return program, err
}

// Describe returns the hash and size of a platform's guest, without reading it. It finds none in a client that
// a released `javelin build` made.
func (c *Carried) Describe(platform string) (hash [sha256.Size]byte, size int64, found bool) {
	for _, file := range c.archive.File {
		noted, err := hex.DecodeString(file.Comment)
		if file.Name == carriedFolder+platform && err == nil && len(noted) == sha256.Size {
			return [sha256.Size]byte(noted), int64(file.UncompressedSize64), true
		}
	}
	return hash, 0, false
}

// Digest identifies the source that the guests were built from.
func (c *Carried) Digest() string { return c.archive.Comment }

// Close releases the executable.
func (c *Carried) Close() error { return c.archive.Close() }

// BuildClient writes the client with its guests to path. The first platform's
// guest must build; skipped hears of any other that doesn't.
func BuildClient(ctx context.Context, s Source, path string, skipped func(error)) error {
	s, err := s.withGOFLAGS(ctx)
	if err != nil {
		return err
	}
	builder := Builder{Source: s}
	guests := map[string][]byte{}
	for i, platform := range Platforms() {
		program, err := builder.Build(ctx, platform)
		switch {
		case err == nil:
			guests[platform] = program
		case i == 0 || ctx.Err() != nil:
			return err
		default:
			skipped(err)
		}
	}
	// Built aside, so that a failure leaves an earlier client as it was.
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	scratch, err := os.MkdirTemp(filepath.Dir(path), ".javelin-build-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	client, err := filepath.Abs(filepath.Join(scratch, "client"))
	if err != nil {
		return err
	}
	_, err = s.runGo(ctx, []string{"CGO_ENABLED=0"}, "build", "-o", client, "-tags="+s.Tags, "-ldflags="+s.LDFlags)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err != nil {
		return fmt.Errorf("the client doesn't compile:\n%w", err)
	}
	if stamp(builder.packages) != builder.stamp {
		return errors.New("the source changed during the build; build again")
	}
	if err := AppendGuests(client, builder.digest, guests); err != nil {
		return err
	}
	return os.Rename(client, path)
}

// AppendGuests makes a client carry guests, by platform.
func AppendGuests(client, digest string, guests map[string][]byte) (err error) {
	f, err := os.OpenFile(client, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	archive := zip.NewWriter(f)
	defer func() { err = errors.Join(err, archive.SetComment(digest), archive.Close(), f.Close()) }()
	for _, platform := range Platforms() {
		if guests[platform] == nil {
			continue
		}
		// Stored, since inflating would slow every start.
		header := &zip.FileHeader{Name: carriedFolder + platform, Method: zip.Store, Modified: time.Unix(0, 0).UTC()}
		header.Comment = fmt.Sprintf("%x", sha256.Sum256(guests[platform]))
		w, err := archive.CreateHeader(header)
		if err != nil {
			return err
		}
		if _, err := w.Write(guests[platform]); err != nil {
			return err
		}
	}
	return nil
}
