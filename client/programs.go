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
	hash     guestcache.Hash
	size     int64
	// load returns the guest's bytes, which only a broker that lacks them needs.
	load  func() ([]byte, error)
	err   error
	built chan struct{}
}

// hold gives the program bytes that are in memory.
func (p *program) hold(data []byte) {
	p.hash = sha256.Sum256(data)
	p.size = int64(len(data))
	p.load = func() ([]byte, error) { return data, nil }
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

// builder is the Go toolchain, or the guests that a client remembers.
type builder interface {
	Build(ctx context.Context, platform string) ([]byte, error)
	Digest() string
}

func (ps *programs) build(ctx context.Context, warn func(string)) {
	if carried := guestbuild.OpenCarried(); carried != nil {
		defer carried.Close()
		ps.offerCarried(ctx, carried)
		return
	}
	remembered := guestbuild.OpenRemembered()
	if edited := remembered.EditedFile(); edited != "" {
		warn(edited + " has changed since this program was built; hosts run the program as it was built, so build it again for the edit")
		ps.buildFrom(ctx, remembered, nil, func(string, []byte) {})
		return
	}
	toolchain := &guestbuild.Builder{Source: ps.source, Warn: warn}
	remember := func(platform string, data []byte) { remembered.Remember(toolchain, platform, data) }
	ps.buildFrom(ctx, toolchain, ps.sourceErr, remember)
}

// offerCarried leaves each guest in the executable until a broker asks for it, since reading and hashing
// them all would slow every start. It returns when ctx ends, and the guests can be loaded until then.
func (ps *programs) offerCarried(ctx context.Context, carried *guestbuild.Carried) {
	ps.digest = carried.Digest()
	for _, platform := range ps.order {
		p := ps.byPlatform[platform]
		p.load = func() ([]byte, error) { return carried.Build(ctx, platform) }
		var isDescribed bool
		p.hash, p.size, isDescribed = carried.Describe(platform)
		if !isDescribed {
			var data []byte
			data, p.err = p.load()
			p.hold(data)
		}
		close(p.built)
	}
	<-ctx.Done()
}

// buildFrom fails every guest with obstacle, unless that is nil. It tells built of each that it has made.
func (ps *programs) buildFrom(ctx context.Context, from builder, obstacle error, built func(platform string, data []byte)) {
	for i, platform := range ps.order {
		p := ps.byPlatform[platform]
		var data []byte
		p.err = obstacle
		if p.err == nil {
			data, p.err = from.Build(ctx, platform)
		}
		p.hold(data)
		if i == 0 {
			ps.digest = from.Digest()
		}
		close(p.built)
		if p.err == nil {
			built(platform, data)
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
