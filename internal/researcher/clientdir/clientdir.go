// Package clientdir is what a researcher's programs keep between runs: a key for
// each invite, where each named job lives, and the named jobs of embedded networks.
package clientdir

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/javelin/javelin/internal/storage/statedir"
	"github.com/javelin/javelin/internal/transport/identity"
)

var validName = regexp.MustCompile(`^[\pL\pN_][\pL\pN_.-]*$`)

// CheckName accepts the names that are safe as file names too.
func CheckName(name string) error {
	if !validName.MatchString(name) || len(name) > 64 || name == "all" || name == "last" {
		return fmt.Errorf("a job can't be named %q; use up to 64 letters, digits, dots, dashes and underscores, and not all or last", name)
	}
	return nil
}

// folder makes and returns one of Javelin's folders among the user's settings.
func folder(name string) (string, error) {
	const failure = "a named job needs a folder for settings: %w"
	config, err := os.UserConfigDir()
	if err != nil {
		return "", fmt.Errorf(failure, err)
	}
	dir := filepath.Join(config, "javelin", name)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", fmt.Errorf(failure, err)
	}
	return dir, nil
}

// Account is a client's files for one invite.
type Account struct {
	prefix  string // how the paths of the account's files start
	network identity.Fingerprint
}

// Open returns the account for an invite.
func Open(word string) (Account, error) {
	invite, err := identity.ParseInvite(word)
	if err != nil {
		return Account{}, err
	}
	dir, err := folder("clients")
	if err != nil {
		return Account{}, err
	}
	return Account{filepath.Join(dir, invite.Digest()), invite.Fingerprint}, nil
}

// IdentityFile is empty for the zero Account, whose client enrols on each run.
func (a Account) IdentityFile() string {
	if a.prefix == "" {
		return ""
	}
	return a.prefix + ".json"
}

const noteVersion = 1

// Home is the broker that has the jobs of a name.
type Home struct {
	// Address is where it was last reached.
	Address string `json:"broker"`
	// ID is its identity. Release 1 noted none.
	ID string `json:"broker_id,omitempty"`
}

// note is the stored record of a Home.
type note struct {
	Version int `json:"version"`
	Home
}

func (a Account) notePath(name string) string { return filepath.Join(a.prefix+"-jobs", name+".json") }

// Home returns the broker that has the jobs of a name, or the zero Home.
func (a Account) Home(name string) (Home, error) {
	n, err := statedir.Read[note](a.notePath(name), noteVersion)
	if errors.Is(err, fs.ErrNotExist) {
		return Home{}, nil
	}
	return n.Home, err
}

// Homes returns the broker of each name that has one.
func (a Account) Homes() map[string]Home {
	homes := map[string]Home{}
	if a.prefix == "" {
		return homes
	}
	entries, _ := os.ReadDir(a.prefix + "-jobs")
	for _, e := range entries {
		name := strings.TrimSuffix(e.Name(), ".json")
		if home, err := a.Home(name); err == nil && home.Address != "" {
			homes[name] = home
		}
	}
	return homes
}

// Elsewhere lists the names whose jobs were started with another invite to the same network, and so with another key.
func (a Account) Elsewhere() (names []string) {
	if a.prefix == "" {
		return nil
	}
	dir := filepath.Dir(a.prefix)
	entries, _ := os.ReadDir(dir) // only for a hint
	for _, e := range entries {
		digest, hasJobs := strings.CutSuffix(e.Name(), "-jobs")
		other := Account{prefix: filepath.Join(dir, digest)}
		if !hasJobs || other.prefix == a.prefix {
			continue
		}
		stored, _, err := identity.Load(other.IdentityFile())
		if err == nil && stored.Network() == a.network {
			names = slices.AppendSeq(names, maps.Keys(other.Homes()))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// SetHome notes the broker that has the jobs of a name.
func (a Account) SetHome(name string, home Home) error {
	return statedir.Write(a.notePath(name), note{noteVersion, home})
}

// ForgetHome removes the note of a name's home, and reports whether there was one.
func (a Account) ForgetHome(name string) bool {
	if a.prefix == "" || CheckName(name) != nil {
		return false
	}
	err := os.Remove(a.notePath(name))
	return err == nil
}

// LocalJob is a named job of an embedded network.
type LocalJob struct {
	Name string    `json:"name"`
	Used time.Time `json:"used"`
	Dir  string    `json:"dir"`
}

// LocalDir returns the folder of a name's embedded network.
func LocalDir(name string) (string, error) {
	dir, err := folder("jobs")
	return filepath.Join(dir, name), err
}

// LocalJobs lists the names that have a folder, the least recently used first.
func LocalJobs() ([]LocalJob, error) {
	dir, err := folder("jobs")
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	jobs := []LocalJob{}
	for _, e := range entries {
		if info, err := os.Stat(filepath.Join(dir, e.Name(), "journal.db")); err == nil {
			jobs = append(jobs, LocalJob{e.Name(), info.ModTime(), filepath.Join(dir, e.Name())})
		}
	}
	slices.SortFunc(jobs, func(a, b LocalJob) int { return a.Used.Compare(b.Used) })
	return jobs, err
}

// Lock claims an embedded network's folder.
func Lock(dir string) (io.Closer, error) { return statedir.Lock(dir, "network") }

// Remove deletes an embedded network's folder, unless a program is using it.
func Remove(dir string) error {
	lock, err := Lock(dir)
	if err != nil {
		return errors.New("its program is running; stop that first")
	}
	return errors.Join(lock.Close(), os.RemoveAll(dir))
}
