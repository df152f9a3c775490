package kept

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
)

// Catalogue is what one run knows of the results of one name and scope. It is not safe for concurrent use.
// After an error in its files it finds nothing, and Err says why.
type Catalogue struct {
	scope string
	index index
	// spool has every result and every use of this run, so that they can be taken to another home.
	spool spool
	// doubted says that spot checks have proved unreliable in this run.
	doubted bool
	hashed  []byte
	err     error
}

// NewCatalogue returns an empty one, which calls newFile when it outgrows its memory.
func NewCatalogue(scope string, newFile func() (File, error)) *Catalogue {
	return &Catalogue{
		scope: scope,
		index: newIndex(newFile, memoryBits),
		spool: spool{newFile: newFile},
	}
}

// Err is the first failure of a scratch file.
func (c *Catalogue) Err() error { return c.err }

// check reports whether all is well so far.
func (c *Catalogue) check(err error) bool {
	if c.err == nil && err != nil {
		c.err = fmt.Errorf("the scratch file of kept results: %w; make room there, or set TMPDIR to a larger folder", err)
	}
	return c.err == nil
}

// Close removes the scratch files.
func (c *Catalogue) Close() error { return errors.Join(c.index.close(), c.spool.close()) }

// Claim returns the key of the run's next item, and the place of any result that is kept under it.
func (c *Catalogue) Claim(item []byte) (key Key, place Place) {
	sum := c.sumOf(item)
	key = Key(sum[:])
	if c.err != nil {
		return key, Place{}
	}
	var equalBefore uint32
	c.check(c.index.update(key, func(r row) row {
		equalBefore = r.claims
		place = r.Place
		r.claims++
		return r
	}))
	if equalBefore == 0 {
		return key, place
	}
	sum = sha256.Sum256(binary.BigEndian.AppendUint32(sum[:], equalBefore))
	key = Key(sum[:])
	return key, c.Find(key)
}

func (c *Catalogue) sumOf(item []byte) [sha256.Size]byte {
	c.hashed = append(append(c.hashed[:0], c.scope...), item...)
	return sha256.Sum256(c.hashed)
}

// Peek returns the place that Claim would for the first of some equal items.
func (c *Catalogue) Peek(item []byte) Place {
	sum := c.sumOf(item)
	return c.Find(Key(sum[:]))
}

// Find returns the place of a key's best result.
func (c *Catalogue) Find(key Key) Place {
	if c.err != nil {
		return Place{}
	}
	found, err := c.index.find(key)
	c.check(err)
	return found.Place
}

// Serves reports whether the result at a place will do for a run that asks for this grade.
func (c *Catalogue) Serves(place Place, asked Grade) bool {
	if c.doubted {
		return place.Grade.doubted() >= asked
	}
	return place.Grade >= asked
}

// Load returns the result at a place.
func (c *Catalogue) Load(place Place) (result Result, ok bool) {
	entry, err := c.spool.read(place.Offset, int(place.size))
	s := scanner{data: entry}
	s.byte() // its tag
	result = s.result()
	return result, c.check(cmp.Or(err, s.err()))
}

// Keep enters a result that an item of this run may yet ask for. Of two with one key the earlier stays, so that
// runs repeat, unless the later has a better grade or the earlier was cut short.
func (c *Catalogue) Keep(result Result) {
	if c.err != nil {
		return
	}
	c.check(c.index.update(result.Key, func(r row) row {
		if result.Grade > r.Grade || result.Grade == CutShort && r.Grade == CutShort {
			r.Place = c.Log(result)
		}
		return r
	}))
}

// Log enters a result whose key this run has claimed already, and so won't look up again.
func (c *Catalogue) Log(result Result) Place {
	if c.err != nil {
		return Place{}
	}
	offset, size, err := c.spool.add(result.Append)
	c.check(err)
	return Place{Offset: offset, size: uint32(size), Grade: result.Grade}
}

// LogUse enters one of this run's uses.
func (c *Catalogue) LogUse(use Use) {
	if c.err == nil {
		_, _, err := c.spool.add(use.Append)
		c.check(err)
	}
}

// Keys counts those that are claimed or have a result.
func (c *Catalogue) Keys() int { return c.index.count }

// Doubt makes all spot-checked results count as unchecked.
func (c *Catalogue) Doubt() { c.doubted = true }

// End is the offset after all that has been entered.
func (c *Catalogue) End() int64 { return c.spool.size() }

// Export returns about so many bytes of what was entered between two offsets, for another home, and where it stopped.
// Results that are tied to their home stay behind.
func (c *Catalogue) Export(from, to int64, most int) (notes, uses []byte, stopped int64) {
	for from < to && len(notes)+len(uses) < most {
		entry, after, err := c.spool.next(from)
		sound := c.check(err)
		if !sound {
			return notes, uses, to
		}
		from = after
		s := scanner{data: entry}
		if s.byte() == useTag {
			uses = append(uses, entry...)
			continue
		}
		result := s.result()
		if c.doubted {
			result.Grade = result.Grade.doubted()
		}
		if !result.Tied {
			notes = result.Append(notes)
		}
	}
	return notes, uses, from
}

// All yields each key's best result, in the order of their keeping.
func (c *Catalogue) All() iter.Seq[Result] {
	return func(yield func(Result) bool) {
		for offset := int64(0); offset < c.End(); {
			entry, after, err := c.spool.next(offset)
			sound := c.check(err)
			if !sound {
				return
			}
			s := scanner{data: entry}
			if s.byte() == resultTag {
				result := s.result()
				if c.Find(result.Key).Offset == offset+lengthSize && !yield(result) {
					return
				}
			}
			offset = after
		}
	}
}
