package broker

import (
	"context"
	"time"

	"github.com/javelin/javelin/internal/storage/credit"
)

// saveCreditEvery is the credit that a crash can lose. It grows by a millisecond for each account.
const saveCreditEvery = 5 * time.Second

func (b *Broker) keepCredit(ctx context.Context) {
	if b.config.Volatile {
		return
	}
	period := saveCreditEvery
	for running := true; running; {
		running = pause(ctx, period)
		accounts := b.changedCredit()
		if accounts == nil {
			continue
		}
		period = saveCreditEvery + time.Duration(len(accounts))*time.Millisecond
		if err := credit.Store(b.config.Dir, accounts); err != nil {
			b.config.Log.Warn("can't store the volunteers' credit", "cause", err)
		}
	}
}

// changedCredit returns all accounts, or nil if none has changed since the last call.
func (b *Broker) changedCredit() []credit.Account {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.credit.Changed() {
		return nil
	}
	return b.credit.All()
}

func (b *Broker) topCredit(most int) []credit.Account {
	if most <= 0 {
		return nil
	}
	b.mu.Lock()
	accounts := b.credit.All()
	b.mu.Unlock()

	accounts = credit.Ranked(accounts)
	return accounts[:min(len(accounts), most)]
}
