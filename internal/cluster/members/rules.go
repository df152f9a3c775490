package members

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/javelin/javelin/internal/storage/statedir"
)

const rulesVersion = 1

// Rules is what the operator and the brokers have decided. Commands change its file while the name service runs.
type Rules struct {
	Version  int      `json:"version"`
	Invites  Invites  `json:"invites"`
	Verdicts Verdicts `json:"verdicts"`
}

func rulesPath(dir string) string { return filepath.Join(dir, "rules.json") }

// ReadRules returns the rules in a name service's folder.
func ReadRules(dir string) (Rules, error) {
	stored, err := statedir.Read[Rules](rulesPath(dir), rulesVersion)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return Rules{}.with(stored), err // in order, even if someone has edited them
}

func (r Rules) with(news Rules) Rules {
	return Rules{rulesVersion, r.Invites.With(news.Invites...), r.Verdicts.With(news.Verdicts...)}
}

// Amend adds to the rules in dir what decide returns, given them as they are.
func Amend(ctx context.Context, dir string, decide func(Rules) (news Rules, err error)) error {
	return statedir.WithLock(ctx, rulesPath(dir), func() error {
		old, err := ReadRules(dir)
		if err != nil {
			return err
		}
		news, err := decide(old)
		if amended := old.with(news); err == nil && amended.Digest() != old.Digest() {
			err = statedir.Write(rulesPath(dir), amended)
		}
		return err
	})
}

// Merge adds another copy's news to the rules in dir.
func Merge(ctx context.Context, dir string, other Rules) error {
	return Amend(ctx, dir, func(Rules) (Rules, error) { return other, nil })
}

// Digest is equal for equal rules.
func (r Rules) Digest() string {
	encoded, _ := json.Marshal(r) // plain structs
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:12])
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
