package pool

import (
	"errors"
	"math/rand/v2"

	"github.com/javelin/javelin/internal/kept"
	"github.com/javelin/javelin/internal/mirror"
	"github.com/javelin/javelin/internal/ordered"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/wire"
)

// maxFruitless is how often in a row a pool starts over with no item finished in between.
const maxFruitless = 20

var errFruitless = errors.New("the job keeps being lost before any item finishes; tell the broker's operator")

// Shelf is what one run knows of a name's results in one scope. All its pools there share it.
type Shelf struct {
	*kept.Catalogue
	// recalled says that the catalogue has had all that the name's jobs had kept when the run first asked.
	recalled bool
	// complete has, by ordinal, the jobs that have been read to their end.
	complete map[int][]wire.JobID
	// home is the broker that has all that the catalogue does.
	home string
}

// NewShelf returns an empty one. Its arguments are kept.NewCatalogue's.
func NewShelf(scope string, newFile func() (kept.File, error)) *Shelf {
	return &Shelf{Catalogue: kept.NewCatalogue(scope, newFile), complete: map[int][]wire.JobID{}}
}

// Config describes a pool.
type Config struct {
	// Its Open needs no ID, and its NextRoot, Pack and NextResult are unused.
	mirror.Config
	// NewID returns a job's ID, which must be random.
	NewID func() wire.JobID
	// Shelf is set if the pool has a name.
	Shelf *Shelf
	// OnOver is told of each item as it finishes or is cancelled. It must not call the pool.
	OnOver func(*Item)
}

// Counts describe a pool's items.
type Counts struct {
	Submitted, Unfinished, Reused int
	// These are the memory that is charged for unfinished items, and for results that haven't been handed out.
	UnfinishedSize, UncollectedSize int
}

// Pool is not safe for concurrent use, nor for use at the same time as another pool with its Shelf.
type Pool struct {
	*mirror.Job
	config Config
	shelf  *Shelf
	grade  kept.Grade
	seeds  *rand.Rand
	broker string // the one that the current stream goes to

	counts   Counts
	pace     pace
	sealed   bool
	finished finishedItems
	finishes int64 // counts those of an unnamed pool
	// fruitless counts the starts over since an item last had an outcome.
	fruitless int

	// The rest starts again with each job. ready says that the home has told all that it has kept.
	ready     bool
	undecided []*Item
	unsent    unsent
	// open has, by position, the job's items that have had no outcome, even cancelled ones.
	// strays has the positions of those that an earlier run sent, and that this one may yet ask for.
	open   ordered.Window[*Item]
	strays map[kept.Key]int
	// next is the position of the next item to be sent.
	next int
	// recall reads the jobs that are recalled, and own this one's stored deliveries.
	recall recall
	own    kept.Reader
}

// New returns a pool with no items, which no broker has seen yet.
func New(config Config) *Pool {
	p := &Pool{
		config: config,
		shelf:  config.Shelf,
		grade:  kept.GradeOf(config.Open.Spec.Verify),
		seeds:  rand.New(rand.NewPCG(config.Seed, 0)),
	}
	p.beginJob()
	return p
}

func (p *Pool) isNamed() bool { return p.shelf != nil }

func (p *Pool) beginJob() {
	config := p.config.Config
	config.Open.ID = p.config.NewID()
	config.Open.Spec.Pool = true
	config.Seed = p.seeds.Uint64()
	config.Pack = p.pack
	p.Job = mirror.New(config)

	p.ready = !p.isNamed()
	p.open = ordered.Window[*Item]{}
	p.strays = map[kept.Key]int{}
	p.next = 0
	if p.isNamed() {
		p.own = kept.Reader{Grade: p.grade, OnResult: p.shelf.Keep}
	}
}

// startOver leaves the job for a new one, with the same unfinished items. If it can't, it returns the cause of trying.
func (p *Pool) startOver(cause error) error {
	if len(p.config.Open.Spec.Job.Resources) > 0 {
		return cause
	}
	p.fruitless++
	if p.fruitless > maxFruitless {
		return errors.Join(errFruitless, cause)
	}
	items := p.unfinished()
	p.undecided = nil
	p.unsent = unsent{}
	p.beginJob()
	if !p.isNamed() {
		for _, item := range items {
			p.enqueue(item)
		}
		return nil
	}
	for _, item := range items {
		item.state = undecided
	}
	p.undecided = items
	p.shelf.recalled = false
	p.unsent.bringAll = true
	return nil
}

// Connect is as for a mirror.Job.
func (p *Pool) Connect(broker string) (mirror.Greeting, error) {
	p.broker = broker
	greeting, err := p.Job.Connect(broker)
	if err != nil {
		if err := p.startOver(err); err != nil {
			return mirror.Greeting{}, err
		}
		return p.Connect(broker)
	}
	if !p.ready {
		greeting.Open.Recall = p.beginRecall()
	}
	if carry := greeting.Open.Carry; carry != nil && p.isNamed() {
		greeting.Ledger = append(p.listCarried(int(carry.Items)), greeting.Ledger...)
	}
	return greeting, nil
}

// listCarried returns the notes of the items in the ledger that is moving, which are those before a position.
func (p *Pool) listCarried(end int) (pages []wire.Page) {
	for item := range p.open.Values() {
		if item.position >= end {
			break
		}
		if len(pages) == 0 || len(pages[len(pages)-1].Notes) >= limit.Page {
			pages = append(pages, wire.Page{})
		}
		page := &pages[len(pages)-1]
		page.Notes = item.appendNote(page.Notes)
	}
	return pages
}

// IsReady reports whether the home has told all that it has kept.
func (p *Pool) IsReady() bool { return p.ready }

// Counts returns the current figures.
func (p *Pool) Counts() Counts {
	counts := p.counts
	counts.UnfinishedSize += len(p.unsent.uses)
	return counts
}

// Seal says that no more items come, so that the job ends with its last one.
func (p *Pool) Seal() { p.sealed = true }

// IsSealed reports whether Seal has been called.
func (p *Pool) IsSealed() bool { return p.sealed }
