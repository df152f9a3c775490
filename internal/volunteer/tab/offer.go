package tab

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/javelin/javelin/internal/slot/sandbox"
)

const (
	// places is how many compiled programs a page keeps.
	places = 4
	// window bounds the bytes of a program that are on their way, since statuses and running slots' talk wait behind them.
	window = 128 << 10
	// downloadWithin is less than a host allows for a slot's start, after which it would blame the guest for a slow link.
	downloadWithin = 4 * time.Minute
)

var errSlowLink = errors.New("the browser's link is too slow for the program's download")

// placedProgram is what a page has compiled: a guest, for slots with so much memory.
type placedProgram struct {
	guest  string
	memory int64
}

// placeProgram returns a program's place at the page. If the page lacks it, it replaces the oldest one there.
// The caller holds v.sending.
func (v *visit) placeProgram(ctx context.Context, spec sandbox.Spec) (place int, err error) {
	wanted := placedProgram{guest: spec.Guest, memory: spec.Memory}
	place = slices.Index(v.programs[:], wanted)
	if place >= 0 {
		return place, nil
	}
	if err := context.Cause(ctx); err != nil {
		return 0, err
	}
	program, done, err := v.server.programs.open(spec.Guest)
	if err != nil {
		return 0, err
	}
	defer done()
	memoryPatch, err := program.memory.limit(spec.Memory)
	if err != nil {
		return 0, err
	}

	place = v.nextPlace
	v.programs[place] = placedProgram{} // the page may fill the place even if the offer is withdrawn
	v.offers++
	v.tell(toPage{Offer: &offer{Number: v.offers, Place: place, Hash: program.hash, Size: len(program.packed), Patch: memoryPatch}})
	if err := v.sendWhatIsLacking(ctx, program.packed); err != nil {
		return 0, err
	}
	v.programs[place] = wanted
	v.nextPlace = (place + 1) % places
	return place, nil
}

// sendWhatIsLacking keeps a window ahead of the page's receipts for the latest offer, until the page has it all.
func (v *visit) sendWhatIsLacking(ctx context.Context, packed []byte) error {
	sent := 0
	for {
		select {
		case <-v.ctx.Done():
			return errGone
		case <-ctx.Done():
			v.tell(toPage{Withdrawn: true})
			return context.Cause(ctx)
		case got := <-v.receipts:
			if got.Offer != v.offers {
				continue
			}
			if got.Has >= len(packed) {
				return nil
			}
			from := max(sent, got.Has)
			sent = min(max(from, got.Has+window), len(packed))
			v.send(kindProgram, v.offers, packed[from:sent])
		}
	}
}
