package web

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/storage/credit"
	"github.com/javelin/javelin/internal/storage/history"
)

const (
	// A broker that is silent and no longer listed is shown for rememberFor. Of such brokers the latest maxSilent are.
	rememberFor = 24 * time.Hour
	maxSilent   = 16
	// askedCredit bounds the accounts of one broker, so that they fit in its answer.
	askedCredit = 20_000
	// creditPerAccount is how much longer a broker's credit counts as fresh for each of its accounts, since all of them travel.
	creditPerAccount = time.Millisecond
)

// tracker remembers what each broker has said, so that one which falls silent is still shown, with its jobs and its
// credit. It is passive. The zero value knows no broker.
type tracker struct {
	byAddress map[string]*trackedBroker
	// credits are those of all brokers, ranked, or nil if they have changed since.
	credits []account
}

type trackedBroker struct {
	// status is the broker's last answer, from seenAt. Both are zero if it has never answered.
	status wire.Status
	seenAt time.Time
	// trouble, unless empty, says why its latest answer is missing.
	trouble string

	// past is a copy of the broker's history, up to mark.
	past history.Book
	mark wire.HistoryMark

	credits    []credit.Account
	creditsDue time.Time
}

func (b *trackedBroker) id() string {
	if len(b.status.Brokers) == 0 {
		return ""
	}
	return b.status.Brokers[0].ID
}

func (t *tracker) addresses() []string { return slices.Sorted(maps.Keys(t.byAddress)) }

// question is what to ask a broker for, beyond its status.
func (t *tracker) question(address string, now time.Time) wire.Hello {
	hello := wire.Hello{Recent: true, History: &wire.HistoryMark{}, Credits: askedCredit}
	if b := t.byAddress[address]; b != nil {
		*hello.History = b.mark
		if now.Before(b.creditsDue) {
			hello.Credits = 0
		}
	}
	return hello
}

// hear takes in the answer to the question of the same time.
func (t *tracker) hear(address string, status wire.Status, now time.Time) {
	if t.byAddress == nil {
		t.byAddress = map[string]*trackedBroker{}
	}
	b := t.byAddress[address]
	if b == nil {
		b = &trackedBroker{}
		t.byAddress[address] = b
	}
	b.trouble = status.Brokers[0].Error
	if b.trouble != "" {
		return
	}
	if !now.Before(b.creditsDue) {
		b.credits = status.Credits
		b.creditsDue = now.Add(time.Duration(len(b.credits)) * creditPerAccount)
		t.credits = nil
	}
	b.copyHistory(&status)
	status.Credits = nil
	status.History = nil
	b.status = status
	b.seenAt = now
}

func (b *trackedBroker) copyHistory(status *wire.Status) {
	ended := slices.Clone(status.Recent) // which is all that a broker of release 1 tells
	slices.Reverse(ended)
	if news := status.History; news != nil {
		if news.End.Start != b.mark.Start {
			b.past = history.Book{}
		}
		b.mark = news.End
		ended = news.Jobs
	}
	for _, job := range ended {
		b.past.Add(&history.Record{JobDetail: wire.JobDetail{Status: job}})
	}
}

// forget drops the brokers that are now at another address, and the unlisted ones that have been silent for too long.
func (t *tracker) forget(listed []string, now time.Time) {
	newestFirst := t.addresses()
	slices.SortStableFunc(newestFirst, func(a, b string) int {
		first, second := t.byAddress[a], t.byAddress[b]
		return cmp.Or(second.seenAt.Compare(first.seenAt), compareListed(listed, a, b))
	})
	ids, silent := map[string]bool{}, 0
	for _, address := range newestFirst {
		b := t.byAddress[address]
		hasMoved := b.id() != "" && ids[b.id()]
		ids[b.id()] = true
		isGone := b.trouble != "" && !slices.Contains(listed, address)
		if isGone {
			silent++
		}
		if hasMoved || isGone && (silent > maxSilent || now.Sub(b.seenAt) > rememberFor) {
			delete(t.byAddress, address)
			t.credits = nil
		}
	}
}

// compareListed puts a listed address before one that isn't, for a broker that answers at both.
func compareListed(listed []string, a, b string) int {
	return cmp.Compare(slices.Index(listed, b), slices.Index(listed, a))
}
