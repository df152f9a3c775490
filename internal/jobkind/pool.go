package jobkind

import (
	"slices"

	"github.com/javelin/javelin/deque"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/slot/guest"
)

// Pool is the home of a job that takes items while it is open. Below the home it is a Map like any other.
// What it adds is withdrawing items: it rewrites the pieces that have them, which stops those pieces' holders.
type Pool struct {
	Kind
	work workList
	ids  lease.Mint
}

// workList is the job's unfinished work, as its hosts see it.
type workList interface {
	FindWork(matches func(deque.Work) bool) []deque.Work
	Decide(work deque.Work, update *lease.Update) error
}

// ledgerWork is the workList of a job that isn't verified.
type ledgerWork struct{ *deque.Level }

func (l ledgerWork) Decide(_ deque.Work, update *lease.Update) error { return l.Level.Decide(update) }

func newPool(inner Kind, config HomeConfig) *Pool {
	k := &Pool{Kind: inner, work: ledgerWork{config.Ledger}, ids: lease.Mint{Origin: config.Rand.Uint64()}}
	if verified, isVerified := inner.(*verifiedHome); isVerified {
		k.work = verified.jury
	}
	return k
}

// FromClient implements Kind.
func (k *Pool) FromClient(msg wire.FromClient) {
	k.Kind.FromClient(msg)
	if msg.Feed != nil && len(msg.Feed.Cancel) > 0 {
		k.cancel(slices.Sorted(slices.Values(msg.Feed.Cancel)))
	}
}

// cancel withdraws the items at these positions, which are in order.
func (k *Pool) cancel(positions []int) {
	hasOne := func(work deque.Work) bool {
		items := guest.ItemsOf(work.Data)
		next, _ := slices.BinarySearch(positions, items.First)
		return next < len(positions) && items.Has(positions[next])
	}
	isCancelled := func(position int) bool {
		_, found := slices.BinarySearch(positions, position)
		return found
	}
	for _, work := range k.work.FindWork(hasOne) {
		k.withdraw(work, isCancelled)
	}
}

// WithdrawWaiting takes out the items that have no work to lose: those that no host has, and that have saved nothing.
// It is for when the run that sent them is over. A later run sends again those that it wants, in its own order.
func (k *Pool) WithdrawWaiting() {
	isWaiting := func(work deque.Work) bool { return !work.Started && !guest.ItemsOf(work.Data).Saved }
	for _, work := range k.work.FindWork(isWaiting) {
		k.withdraw(work, func(int) bool { return true })
	}
}

// withdraw leaves a damaged piece as it is, to the slot that will say so.
func (k *Pool) withdraw(work deque.Work, unwanted func(position int) bool) {
	tree, withdrawn, err := guest.Without(work.Data, unwanted)
	if err != nil {
		return
	}
	for i := range tree {
		tree[i].ID = k.ids.Next()
	}
	update := &lease.Update{ID: work.ID, Tree: tree, Yield: lease.Yield{Withdrawn: withdrawn}}
	_ = k.work.Decide(work, update) // the tree is well formed, and the work is there
}
