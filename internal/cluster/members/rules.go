package members

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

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
	return merged(Rules{}, stored), err // in order, even if someone has edited them
}

func merged(old, news Rules) Rules {
	return Rules{
		Version:  rulesVersion,
		Invites:  old.Invites.With(news.Invites...),
		Verdicts: old.Verdicts.With(news.Verdicts...),
	}
}

// Amend adds to the rules in dir what decide returns, given them as they are.
func Amend(ctx context.Context, dir string, decide func(Rules) (news Rules, err error)) error {
	return statedir.WithLock(ctx, rulesPath(dir), func() error {
		old, err := ReadRules(dir)
		if err != nil {
			return err
		}
		news, err := decide(old)
		if amended := merged(old, news); err == nil && amended.Digest() != old.Digest() {
			err = statedir.Write(rulesPath(dir), amended)
		}
		return err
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

// Changed is true once for each new file.
func (w *Watch) Changed() bool {
	info, err := os.Stat(rulesPath(w.Dir))
	if err != nil || w.seen != nil && os.SameFile(info, w.seen) && info.ModTime().Equal(w.seen.ModTime()) && info.Size() == w.seen.Size() {
		return false
	}
	w.seen = info
	return true
}
