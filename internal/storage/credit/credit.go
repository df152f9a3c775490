// Package credit is a broker's book of what each host has done for its jobs.
package credit

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"

	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/plain"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/storage/statedir"
)

const (
	bookVersion = 1
	// MaxAccounts bounds a book. When a book is full, the tenth of its accounts with the least credit go.
	MaxAccounts = 100_000
)

// Account is the credit of one host.
type Account = wire.Account

// Book is passive, and not safe for concurrent use.
type Book struct {
	accounts map[string]Account
	changed  bool
}

type stored struct {
	Version  int       `json:"version"`
	Accounts []Account `json:"accounts"`
}

func path(dir string) string { return filepath.Join(dir, "credit.json") }

// Load reads the book in a broker's folder.
func Load(dir string) (*Book, error) {
	s, err := statedir.Read[stored](path(dir), bookVersion)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	b := &Book{accounts: map[string]Account{}}
	for _, a := range s.Accounts {
		b.accounts[a.ID] = a
	}
	return b, nil
}

// Store replaces the book in a broker's folder.
func Store(dir string, accounts []Account) error {
	return statedir.Write(path(dir), stored{bookVersion, accounts})
}

func (b *Book) change(id, name string, change func(*Account)) {
	a, known := b.accounts[id]
	if !known && len(b.accounts) >= MaxAccounts {
		for _, least := range Ranked(b.All())[MaxAccounts-MaxAccounts/10:] {
			delete(b.accounts, least.ID)
		}
	}
	a.ID = id
	if a.Name != name {
		a.Name = plain.Line(name, 80)
	}
	change(&a)
	b.accounts[id] = a
	b.changed = true
}

// Add counts accepted work.
func (b *Book) Add(credits []lease.Credit) {
	for _, c := range credits {
		b.change(c.Host, c.Name, func(a *Account) {
			a.Leaves += c.Leaves
			a.Seconds += c.Busy.Seconds()
		})
	}
}

// Pass adds a check to a host's record.
func (b *Book) Pass(id, name string) { b.change(id, name, func(a *Account) { a.Checks++ }) }

// Distrust clears a host's record of checks.
func (b *Book) Distrust(id, name string) { b.change(id, name, func(a *Account) { a.Checks = 0 }) }

// Record returns how many checks a host has passed.
func (b *Book) Record(id string) int { return b.accounts[id].Checks }

// All returns the accounts in no order.
func (b *Book) All() []Account { return slices.Collect(maps.Values(b.accounts)) }

// Changed is true once after any change.
func (b *Book) Changed() bool {
	changed := b.changed
	b.changed = false
	return changed
}

// Ranked adds up each host's accounts from any books, and returns them with the most time first.
func Ranked(accounts []Account) []Account {
	sums := make(map[string]Account, len(accounts))
	for _, a := range accounts {
		sum := sums[a.ID]
		a.Leaves += sum.Leaves
		a.Seconds += sum.Seconds
		a.Checks += sum.Checks
		sums[a.ID] = a
	}
	return slices.SortedFunc(maps.Values(sums), func(a, b Account) int {
		return cmp.Or(cmp.Compare(b.Seconds, a.Seconds), cmp.Compare(a.ID, b.ID))
	})
}
