package campaign

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/javelin/javelin/internal/kept"
	"github.com/javelin/javelin/internal/protocol/codec"
	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/protocol/spec"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/researcher/clientdir"
	"github.com/javelin/javelin/internal/slot/guest"
)

// NoIndex is the index of a result that has none.
const NoIndex = -1

// Result is a kept one, with its values still encoded.
type Result struct {
	// Job numbers the jobs of a run from one. It is zero, and the Index is NoIndex, outside any run.
	Job, Index int
	// Item is nil if it isn't kept.
	Item, Value []byte
	CutShort    bool
}

// Results are all that a name has kept. They are in scratch files until Close.
type Results struct {
	// Fields are the names of the values' fields, in the order of declaring.
	Fields []string
	// Commands is set if the latest run was of `javelin run`.
	Commands  *wire.KeptCommands
	catalogue *kept.Catalogue
	// uses are the latest run's, in order.
	uses []kept.Use
}

// gathering is what one job adds to the results.
type gathering struct {
	head      *wire.Head
	catalogue *kept.Catalogue
	items     kept.Reader
	uses      []kept.Use
}

// Results reads them. With an error it still returns what it could read.
func (c *Campaign) Results(ctx context.Context) (*Results, error) {
	r := &Results{catalogue: kept.NewCatalogue("", clientdir.ScratchFile)}
	var jobs []*gathering
	err := c.read(ctx, wire.Read{Deliveries: true, Uses: true}, func(head *wire.Head) jobReader {
		g := &gathering{head: head, catalogue: r.catalogue}
		g.items = kept.Reader{Grade: kept.GradeOf(head.Verify), Doubted: head.Doubted, OnResult: r.catalogue.Keep}
		jobs = append(jobs, g)
		return g.take
	})

	slices.SortStableFunc(jobs, func(a, b *gathering) int { return cmp.Compare(b.head.RunBegan, a.head.RunBegan) })
	if len(jobs) > 0 {
		r.Commands = jobs[0].head.Name.Commands
	}
	for _, g := range jobs {
		r.Fields = append(r.Fields, g.head.Name.Fields...)
		if g.head.Run == jobs[0].head.Run {
			r.uses = append(r.uses, g.uses...)
		}
	}
	byPlace := func(a, b kept.Use) int {
		return cmp.Or(cmp.Compare(a.Ordinal, b.Ordinal), cmp.Compare(a.Index, b.Index))
	}
	slices.SortStableFunc(r.uses, byPlace)
	// A pool that has moved tells its new home of its uses again.
	r.uses = slices.CompactFunc(r.uses, func(a, b kept.Use) bool { return a.Index != NoIndex && byPlace(a, b) == 0 })
	return r, err
}

func (g *gathering) take(msg *wire.Kept) error {
	switch d := msg.Delivery; {
	case d == nil:
		return kept.ReadUses(msg.Uses, func(use kept.Use) {
			use.Index = shownIndex(g.head, use.Index)
			g.uses = append(g.uses, use)
		})
	case isPool(g.head):
		return g.items.Read(d)
	case d.End != nil && len(d.End.Result) > 0 && (g.head.Ranks || g.head.Mode == spec.Run):
		return g.takeLast(d.End.Result)
	default:
		return g.takeStreamed(d.Outputs)
	}
}

// add enters a result of a job that has no keys, under one that is made up for it.
func (g *gathering) add(index int, value []byte) {
	sum := sha256.Sum256(fmt.Append(nil, g.head.Job, len(g.uses)))
	key := kept.Key(sum[:])
	g.catalogue.Keep(kept.Result{Key: key, Grade: kept.Unchecked, Value: value})
	g.uses = append(g.uses, kept.Use{Ordinal: g.head.Name.Ordinal, Index: index, Key: key})
}

func (g *gathering) takeStreamed(outputs []byte) (err error) {
	for len(outputs) > 0 {
		output := guest.Output{Position: NoIndex}
		if g.head.Mode == spec.Map {
			output, outputs, err = guest.NextOutput(outputs)
		} else {
			output.Result, outputs, err = codec.Split(outputs)
		}
		if err != nil {
			return kept.ErrDamaged
		}
		g.add(output.Position, output.Result)
	}
	return nil
}

// takeLast takes the result of a Run, or those of a job's ranks.
func (g *gathering) takeLast(result []byte) error {
	if !g.head.Ranks {
		value, err := guest.RunResult(result)
		if err != nil {
			return kept.ErrDamaged
		}
		g.add(NoIndex, value)
		return nil
	}
	values, _, err := frame.Next[[][]byte](result)
	if err != nil {
		return kept.ErrDamaged
	}
	for rank, value := range values {
		if len(value) > 0 { // the client's own rank has none
			g.add(rank, value)
		}
	}
	return nil
}

func resultOf(found kept.Result, job, index int) Result {
	result := Result{Job: job, Index: index, Value: found.Value, CutShort: found.Grade == kept.CutShort}
	if len(found.Label) > 0 {
		result.Item = found.Label
	}
	return result
}

// Latest yields those of the latest run's items that have a result, in the order of submitting.
func (r *Results) Latest() iter.Seq[Result] {
	return func(yield func(Result) bool) {
		for _, use := range r.uses {
			place := r.catalogue.Find(use.Key)
			if place.Grade != kept.CutShort && place.Grade < max(use.Grade, kept.Unchecked) {
				continue
			}
			found, loaded := r.catalogue.Load(place)
			if !loaded || !yield(resultOf(found, use.Ordinal+1, use.Index)) {
				return
			}
		}
	}
}

// All yields every result, of any run and any version, the oldest first.
func (r *Results) All() iter.Seq[Result] {
	return func(yield func(Result) bool) {
		for found := range r.catalogue.All() {
			if !yield(resultOf(found, 0, NoIndex)) {
				return
			}
		}
	}
}

// Asked counts the latest run's items.
func (r *Results) Asked() int { return len(r.uses) }

// Len counts all results.
func (r *Results) Len() int { return r.catalogue.Keys() }

// Close removes the scratch files, and returns any error that they have had.
func (r *Results) Close() error { return errors.Join(r.catalogue.Err(), r.catalogue.Close()) }
