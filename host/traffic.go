package host

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/transport/link"
	"github.com/javelin/javelin/internal/transport/peer"
)

// reportTrafficEvery is how often a host tells its broker what its direct links have carried, if anything.
const reportTrafficEvery = time.Second

// countingOutbox is the way to the broker. It adds the ranks' bytes that go that way to rankBytes.
type countingOutbox struct {
	*link.Outbox[wire.FromHost]
	rankBytes *atomic.Uint64
}

func (o countingOutbox) Put(msg wire.FromHost) {
	o.rankBytes.Add(msg.RankBytes())
	o.Outbox.Put(msg)
}

// traffic counts from the host's start.
func (h *Host) traffic() wire.Traffic {
	dataReceived, dataSent := h.peers.Bytes(peer.Data)
	ranksReceived, ranksSent := h.peers.Bytes(peer.Ranks)
	return wire.Traffic{
		DataDirect:    dataReceived,
		DataByBroker:  h.data.FetchedBytes(),
		RanksDirect:   ranksReceived + ranksSent,
		RanksByBroker: h.rankBytesByBroker.Load(),
		Uploaded:      dataSent + ranksSent,
	}
}

// reportTraffic tells the broker of the bytes that it can't see, until ctx ends. A host without links never wakes for it.
func (h *Host) reportTraffic(ctx context.Context, up *uplink) {
	if h.peers.Address() == "" {
		return
	}
	told := h.traffic()
	tick := time.NewTicker(reportTrafficEvery)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
		now := h.traffic()
		news := wire.Traffic{
			DataDirect:  now.DataDirect - told.DataDirect,
			RanksDirect: now.RanksDirect - told.RanksDirect,
			Uploaded:    now.Uploaded - told.Uploaded,
		}
		if news != (wire.Traffic{}) {
			up.outbox.Put(wire.FromHost{Traffic: &news})
		}
		told = now
	}
}
