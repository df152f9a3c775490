//go:build !javelin_guest

package client

import (
	"context"
	"crypto/sha256"
	"slices"

	"github.com/javelin/javelin/internal/slot/guestbuild"
	"github.com/javelin/javelin/internal/storage/guestcache"
)

// program is this client's guest for one platform. Only platform may be read before built closes.
type program struct {
	platform string
	data     []byte
	hash     guestcache.Hash
	err      error
	built    chan struct{}
}

func (p *program) await(ctx context.Context) error {
	select {
	case <-p.built:
		return p.err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// programs builds the guests one after another, the most useful first.
type programs struct {
	order      []string // the platforms, in the order of building
	byPlatform map[string]*program
	source     guestbuild.Source
	sourceErr  error
	digest     string // identifies the source, once the first guest is built
}

// newPrograms must be called from the program's own code, whose source it finds.
func newPrograms(platforms []string) *programs {
	ps := &programs{order: platforms, byPlatform: map[string]*program{}}
	for _, platform := range platforms {
		ps.byPlatform[platform] = &program{platform: platform, built: make(chan struct{})}
	}
	ps.source, ps.sourceErr = guestbuild.Self()
	return ps
}

// builder is the Go toolchain, or the guests that a client carries or remembers.
type builder interface {
	Build(ctx context.Context, platform string) ([]byte, error)
	Digest() string
}

func (ps *programs) build(ctx context.Context, warn func(string)) {
	if carried := guestbuild.OpenCarried(); carried != nil {
		defer carried.Close()
		ps.buildFrom(ctx, carried, nil, func(*program) {})
		return
	}
	remembered := guestbuild.OpenRemembered()
	if edited := remembered.EditedFile(); edited != "" {
		warn(edited + " has changed since this program was built; hosts run the program as it was built, so build it again for the edit")
		ps.buildFrom(ctx, remembered, nil, func(*program) {})
		return
	}
	toolchain := &guestbuild.Builder{Source: ps.source, Warn: warn}
	ps.buildFrom(ctx, toolchain, ps.sourceErr, func(p *program) { remembered.Remember(toolchain, p.platform, p.data) })
}

// buildFrom fails every guest with obstacle, unless that is nil. It tells built of each that it has made.
func (ps *programs) buildFrom(ctx context.Context, from builder, obstacle error, built func(*program)) {
	for i, platform := range ps.order {
		p := ps.byPlatform[platform]
		p.err = obstacle
		if p.err == nil {
			p.data, p.err = from.Build(ctx, platform)
		}
		p.hash = sha256.Sum256(p.data)
		if i == 0 {
			ps.digest = from.Digest()
		}
		close(p.built)
		if p.err == nil {
			built(p)
		}
	}
}

// coming reports whether a guest for one of the platforms is being built or sent.
func (ps *programs) coming(platforms []string) bool {
	return slices.ContainsFunc(platforms, func(platform string) bool {
		p := ps.byPlatform[platform]
		if p == nil {
			return false
		}
		select {
		case <-p.built:
			return p.err == nil
		default:
			return true
		}
	})
}
