package broker

import (
	"sync"

	"github.com/javelin/javelin/internal/protocol/wire"
)

// maxClaim bounds each figure in a host's report of its direct links, so that no lie overflows a total.
const maxClaim = 1 << 40

// trafficBook counts the bytes of the broker's own hosts. A lending broker counts those of its hosts.
type trafficBook struct {
	mu    sync.Mutex
	total wire.Traffic
	hosts map[string]*hostTraffic // of those that are connected, by ID
}

// hostTraffic is one connection's page in the book, whose lock guards it. A nil one counts nothing.
type hostTraffic struct {
	book *trafficBook
	sum  wire.Traffic
}

func (b *trafficBook) newPage() *hostTraffic { return &hostTraffic{book: b} }

// list shows a page as a host's, until unlist is called or the host connects again.
func (b *trafficBook) list(id string, page *hostTraffic) (unlist func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.hosts == nil {
		b.hosts = map[string]*hostTraffic{}
	}
	b.hosts[id] = page
	return func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		if b.hosts[id] == page {
			delete(b.hosts, id)
		}
	}
}

func (t *hostTraffic) add(more wire.Traffic) {
	if t == nil || more == (wire.Traffic{}) {
		return
	}
	t.book.mu.Lock()
	defer t.book.mu.Unlock()
	t.sum.Add(more)
	t.book.total.Add(more)
}

// addClaim takes a host's word only for what the broker can't see.
func (t *hostTraffic) addClaim(claim *wire.Traffic) {
	t.add(wire.Traffic{
		DataDirect:  min(claim.DataDirect, maxClaim),
		RanksDirect: min(claim.RanksDirect, maxClaim),
		Uploaded:    min(claim.Uploaded, maxClaim),
	})
}

func (b *trafficBook) sum() wire.Traffic {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.total
}

// fillIn adds the traffic to the broker's own status.
func (b *trafficBook) fillIn(status *wire.Status) {
	b.mu.Lock()
	defer b.mu.Unlock()
	status.Brokers[0].Traffic = b.total
	for _, hosts := range [][]wire.HostStatus{status.Hosts, status.Paused} {
		for i := range hosts {
			if page := b.hosts[hosts[i].ID]; page != nil {
				hosts[i].Traffic = page.sum
			}
		}
	}
}
