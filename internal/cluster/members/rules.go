package members

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/javelin/javelin/internal/protocol/membership"
	"github.com/javelin/javelin/internal/storage/statedir"
)

const rulesVersion = 1

func rulesPath(dir string) string { return filepath.Join(dir, "rules.json") }

// ReadRules returns the rules in a name service's folder.
func ReadRules(dir string) (Rules, error) {
	stored, err := statedir.Read[Rules](rulesPath(dir), rulesVersion)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return merged(Rules{}, stored), err // merging sorts them, in case someone has edited the file
}

func merged(old, news Rules) Rules {
	face := old.Face
	if news.Face.Changed > face.Changed || face == (membership.DatedFace{}) {
		face = news.Face
	}
	return Rules{
		Version:  rulesVersion,
		Face:     face,
		Invites:  old.Invites.With(news.Invites...),
		Verdicts: old.Verdicts.With(news.Verdicts...),
	}
}

// Amend gives decide the present rules in dir, and adds to them what it returns.
func Amend(ctx context.Context, dir string, decide func(Rules) (news Rules, err error)) error {
	return statedir.WithLock(ctx, rulesPath(dir), func() error {
		old, err := ReadRules(dir)
		if err != nil {
			return err
		}
		news, err := decide(old)
		if err != nil {
			return err
		}
		amended := merged(old, news)
		if amended.Digest() == old.Digest() {
			return nil
		}
		return statedir.Write(rulesPath(dir), amended)
	})
}

// Merge adds another copy's news to the rules in dir.
func Merge(ctx context.Context, dir string, other Rules) error {
	return Amend(ctx, dir, func(Rules) (Rules, error) { return other, nil })
}

// Watch tells when the rules in a folder have changed.
type Watch struct {
	Dir  string
	seen fs.FileInfo
}

// Changed is true once for each new version of the file.
func (w *Watch) Changed() bool {
	info, err := os.Stat(rulesPath(w.Dir))
	if err != nil {
		return false
	}
	if w.seen != nil && os.SameFile(info, w.seen) && info.ModTime().Equal(w.seen.ModTime()) && info.Size() == w.seen.Size() {
		return false
	}
	w.seen = info
	return true
}
