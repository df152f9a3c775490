//go:build !javelin_guest

package client

import (
	"context"
	"crypto/sha256"

	"github.com/javelin/javelin/internal/guestbuild"
	"github.com/javelin/javelin/internal/identity"
	"github.com/javelin/javelin/internal/wire"
)

// program is this client's guest for one platform. Only Platform may be read before built closes.
type program struct {
	wire.Guest
	data  []byte
	err   error
	built chan struct{}
}

// programs builds the guests one after another, the most useful first.
type programs struct {
	order      []string
	byPlatform map[string]*program
	source     guestbuild.Source
	sourceErr  error
}

// newPrograms must be called from the program's own code, whose source it finds.
func newPrograms(platforms []string) *programs {
	ps := &programs{order: platforms, byPlatform: map[string]*program{}}
	for _, platform := range platforms {
		ps.byPlatform[platform] = &program{Guest: wire.Guest{Platform: platform}, built: make(chan struct{})}
	}
	ps.source, ps.sourceErr = guestbuild.Self()
	return ps
}

func (ps *programs) build(ctx context.Context, signer *identity.Member) {
	build := (&guestbuild.Builder{Source: ps.source}).Build
	if carried := guestbuild.OpenCarried(); carried != nil {
		defer carried.Close()
		build = carried.Build
	} else if ps.sourceErr != nil {
		build = func(context.Context, string) ([]byte, error) { return nil, ps.sourceErr }
	}
	for _, platform := range ps.order {
		p := ps.byPlatform[platform]
		if p.data, p.err = build(ctx, platform); p.err == nil {
			p.Hash, p.Size = sha256.Sum256(p.data), int64(len(p.data))
			p.Signature = signer.SignGuest(p.Hash)
		}
		close(p.built)
	}
}

func (ps *programs) awaitFirst(ctx context.Context) error {
	first := ps.byPlatform[ps.order[0]]
	select {
	case <-first.built:
		return first.err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// coming reports whether a guest for one of the platforms is being built or sent.
func (ps *programs) coming(platforms []string) bool {
	for _, platform := range platforms {
		p := ps.byPlatform[platform]
		if p == nil {
			continue
		}
		select {
		case <-p.built:
			if p.err == nil {
				return true
			}
		default:
			return true
		}
	}
	return false
}
