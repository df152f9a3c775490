package broker

import (
	"context"
	"time"

	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/storage/credit"
)

const (
	// saveCreditEvery is the credit that a crash can lose. It grows by a millisecond for each account.
	saveCreditEvery = 5 * time.Second
	// offlineWork is how long a host goes on without its broker.
	offlineWork = 10 * time.Minute
)

// stamp puts a host's name on its work, and holds its time to what its slots have had.
func (b *Broker) stamp(c *child, y *lease.Yield) {
	own := lease.Credit{Host: c.id, Name: c.name, Leaves: y.Leaves}
	for _, claimed := range y.Credits {
		busy := min(max(claimed.Busy, 0), time.Duration(c.slots)*(b.now()-c.joined+offlineWork)-c.busy)
		own.Busy, c.busy = own.Busy+busy, c.busy+busy
	}
	if y.Credits = nil; own.Leaves > 0 || own.Busy > 0 {
		y.Credits = []lease.Credit{own}
	}
}

func (b *Broker) keepCredit(ctx context.Context) {
	for size, last := 0, false; !last && !b.config.Volatile; {
		last = !pause(ctx, saveCreditEvery+time.Duration(size)*time.Millisecond)
		var accounts []credit.Account
		b.locked(func() {
			if b.credit.Changed() {
				accounts = b.credit.All()
			}
		})
		if accounts == nil {
			continue
		}
		size = len(accounts)
		if err := credit.Store(b.config.Dir, accounts); err != nil {
			b.config.Log.Warn("can't store the volunteers' credit", "cause", err)
		}
	}
}

func (b *Broker) topCredit(most int) (accounts []credit.Account) {
	if most > 0 {
		b.locked(func() { accounts = b.credit.All() })
		accounts = credit.Ranked(accounts)
	}
	return accounts[:min(len(accounts), max(most, 0))]
}
