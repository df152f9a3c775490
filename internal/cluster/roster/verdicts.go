package roster

import (
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/javelin/javelin/internal/cluster/members"
	"github.com/javelin/javelin/internal/protocol/membership"
	"github.com/javelin/javelin/internal/storage/statedir"
	"github.com/javelin/javelin/internal/transport/identity"
)

const (
	verdictsVersion = 1
	// bansAtOnce is how many bans fit in one registration.
	bansAtOnce = 1000
)

// verdicts is what a broker knows of the network's rules. It is stored, for a start with no name service.
type verdicts struct {
	Version int              `json:"version"`
	All     members.Verdicts `json:"all"`
	// Unsent are this broker's own bans, until a name server lists them.
	Unsent []members.Verdict `json:"unsent"`
	About  membership.About  `json:"about,omitzero"`
}

func (r *Roster) verdictsFile() string { return filepath.Join(r.broker.Dir, "verdicts.json") }

func (r *Roster) loadVerdicts() (err error) {
	r.verdicts, err = statedir.Read[verdicts](r.verdictsFile(), verdictsVersion)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	r.verdicts.Version = verdictsVersion
	return err
}

// Verdicts says who is barred. The list that it returns never changes.
func (r *Roster) Verdicts() members.Verdicts {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.verdicts.All
}

// Check says why a member is barred.
func (r *Roster) Check(p identity.Peer) error { return r.Verdicts().Check(p) }

// Ban bars a host here at once, and at every broker within seconds. With lifted it takes a ban back.
func (r *Roster) Ban(host string, lifted bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	v := r.verdicts.All.Dated(members.Verdict{Member: host, Ban: true, Lifted: lifted}, time.Now())
	r.verdicts.All = r.verdicts.All.With(v)
	r.verdicts.Unsent = append(r.verdicts.Unsent, v)
	r.unsaved = true
}

func (r *Roster) unsent() []members.Verdict {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.verdicts.Unsent[:min(len(r.verdicts.Unsent), bansAtOnce)])
}

func (r *Roster) learnVerdicts(theirs members.Verdicts) {
	r.mu.Lock()
	defer r.mu.Unlock()
	all := r.verdicts.All.With(theirs...)
	unsent := slices.DeleteFunc(slices.Clone(r.verdicts.Unsent), theirs.Covers)
	r.unsaved = r.unsaved || !slices.Equal(all, r.verdicts.All) || len(unsent) != len(r.verdicts.Unsent)
	r.verdicts.All = all
	r.verdicts.Unsent = unsent
}

// About is what the operator says about the network. It is replaced, and never changed.
func (r *Roster) About() membership.About {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.verdicts.About
}

func (r *Roster) learnAbout(about membership.About) {
	r.mu.Lock()
	defer r.mu.Unlock()
	known := r.verdicts.About
	if about.Face != known.Face || !maps.Equal(about.Purposes, known.Purposes) {
		r.verdicts.About = about
		r.unsaved = true
	}
}

func (r *Roster) saveVerdicts() {
	r.mu.Lock()
	now := r.verdicts
	unsaved := r.unsaved
	r.unsaved = false
	r.mu.Unlock()
	if !unsaved {
		return
	}
	if err := statedir.Write(r.verdictsFile(), now); err != nil {
		r.broker.Log.Warn("can't store who is barred; after a restart, only the name service will know", "cause", err)
	}
}
