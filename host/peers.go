package host

import "context"

// applyPeerTerms opens or closes the port for direct links, ahead of the Hello that tells of it.
// So a port that was busy is tried again each time that the host seeks a broker. Only Run's goroutine calls it.
func (h *Host) applyPeerTerms(ctx context.Context) {
	h.mu.Lock()
	terms := h.config.Peers
	h.mu.Unlock()
	hadTrouble := h.peers.Trouble() != nil
	h.peers.Apply(ctx, terms)
	if err := h.peers.Trouble(); err != nil && !hadTrouble {
		h.config.Log.Warn("can't take direct links, so all traffic goes by the broker", "cause", err)
	}
}
