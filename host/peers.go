package host

import (
	"context"

	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/transport/peer"
)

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

// hasJob reports whether the host has a part in a job. The caller holds the lock.
func (h *Host) hasJob(id wire.JobID) bool {
	for job := range h.jobs {
		if job.ID == id {
			return true
		}
	}
	return false
}

// forgetPeers closes the links of a job that has ended, unless it has just begun afresh. The caller holds the lock.
func (h *Host) forgetPeers(id wire.JobID) {
	if !h.hasJob(id) {
		h.neighbours.Introduce(id, nil)
		h.peers.Introduce(id, peer.Ranks, nil)
	}
}

// supplyNeighbour returns a chunk of a job for another of its hosts.
func (h *Host) supplyNeighbour(request wire.Chunk) ([]byte, error) {
	h.mu.Lock()
	up := h.uplink
	h.mu.Unlock()
	if up == nil {
		return nil, errOffline
	}
	return h.data.FetchToShare(up.chunks, request)
}
