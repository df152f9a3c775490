package dispatch

import "slices"

const (
	maxInstanceLength = 64
	// maxOusted is how many earlier holders of an identity are remembered.
	maxOusted = 16
)

// identityHolder tells a restarted host from a clone. Both come with the identity of a host that is connected, and
// with another instance. But a restarted host's earlier instance is dead, and a clone's victim comes back.
type identityHolder struct {
	instance string
	ousted   []string
	// contested says that there are clones. The identity then stays with its holder for as long as that is connected.
	contested bool
}

// passTo gives the identity to an instance that asks for it, unless that is a clone.
func (h *identityHolder) passTo(instance string) (passed bool) {
	if instance == h.instance {
		return true
	}
	if h.contested || slices.Contains(h.ousted, instance) {
		h.contested = true
		return false
	}
	h.ousted = append(h.ousted, h.instance)
	h.ousted = h.ousted[max(0, len(h.ousted)-maxOusted):]
	h.instance = instance
	return true
}
