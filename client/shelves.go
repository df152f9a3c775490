//go:build !javelin_guest

package client

import (
	"errors"
	"sync"

	"github.com/javelin/javelin/internal/pool"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/researcher/clientdir"
)

// shelf is what this run knows of a name's results in one scope, and the lock that its pools share.
type shelf struct {
	sync.Mutex
	*pool.Shelf
}

type shelfKey struct{ name, scope string }

func (c *shared) shelfOf(name *wire.Name) *shelf {
	c.tally.Lock()
	defer c.tally.Unlock()
	key := shelfKey{name.Name, name.Scope}
	if c.shelves[key] == nil {
		c.shelves[key] = &shelf{Shelf: pool.NewShelf(name.Scope, clientdir.ScratchFile)}
	}
	return c.shelves[key]
}

func (c *shared) closeShelves() (err error) {
	c.tally.Lock()
	defer c.tally.Unlock()
	for _, s := range c.shelves {
		s.Lock()
		err = errors.Join(err, s.Close())
		s.Unlock()
	}
	return err
}
