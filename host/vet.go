package host

import (
	"fmt"
	"reflect"

	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/transport/identity"
)

// vetted is the latest guest that has passed, since one program often runs many short jobs.
type vetted struct {
	guest  wire.Guest
	signer identity.Peer
}

// vet returns the researcher who signed a guest. It doesn't take the broker's word for that.
func (h *Host) vet(g wire.Guest) (identity.Peer, error) {
	if h.vetted != nil && reflect.DeepEqual(h.vetted.guest, g) {
		return h.vetted.signer, nil
	}
	signer, err := h.names.Member.CheckGuest(g.Hash, g.Signature)
	if allow := h.config.Allow; err == nil && len(allow) > 0 && !signer.Among(allow) {
		err = fmt.Errorf("its volunteer doesn't work for %s", signer.Researcher())
	}
	if err == nil {
		h.vetted = &vetted{g, signer}
	}
	return signer, err
}
