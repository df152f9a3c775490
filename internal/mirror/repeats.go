package mirror

import (
	"errors"
	"slices"

	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/wire"
)

const (
	// An Each keeps so many bytes of its latest results. One whose job can move needs few, since it has its mirror.
	keptIfStays   = 64 << 20
	keptOtherwise = 1 << 20
	// keptCost is charged for each delivery that is kept, and each result that is held.
	keptCost = 64
	// maxHeld bounds the results that wait until all repeats have come.
	maxHeld = 256 << 20
)

var (
	errTooFarBack = errors.New("this client can't tell which of the results since then it has yielded")
	errDiffers    = errors.New("pieces that it ran again gave other results than those already yielded")
)

// repeats keeps an Each from yielding a leaf twice after its home has gone back.
//
// A result doesn't say which leaf it is of, so a repeat is known by its bytes. A leaf that gives other bytes the
// second time would pass for a new one. So all new results are held back until every repeat has come, and if one
// never does, the loop ends with an error.
type repeats struct {
	// nextResult returns what follows the first of some encoded results.
	nextResult func(outputs []byte) (rest []byte, err error)

	// kept has the latest deliveries, whole and in order. forgotten is the last one that it no longer has.
	kept      []wire.Delivery
	keptSize  int
	forgotten uint64

	// expected counts, by their keys, the results that have been yielded and are to come again.
	expected map[string]int
	held     []result
	heldSize int
}

// result is one leaf's output or failure.
type result struct {
	seq       uint64 // of its delivery
	isFailure bool
	data      []byte
	key       string
}

func sizeKept(d *wire.Delivery) int { return keptCost + len(d.Outputs) + len(d.Failures) }

func (r *repeats) keep(d *wire.Delivery) {
	if len(d.Outputs)+len(d.Failures) == 0 {
		return
	}
	r.kept = append(r.kept, wire.Delivery{Seq: d.Seq, Outputs: d.Outputs, Failures: d.Failures})
	r.keptSize += sizeKept(d)
	most := keptOtherwise
	if d.Mark.Stays {
		most = keptIfStays
	}
	for r.keptSize > most {
		r.forgotten = r.kept[0].Seq
		r.keptSize -= sizeKept(&r.kept[0])
		r.kept[0] = wire.Delivery{} // lets its results be collected
		r.kept = r.kept[1:]
	}
}

// expectAfter notes that the results of the deliveries after shared will come again.
func (r *repeats) expectAfter(shared uint64) error {
	if r.forgotten > shared {
		return errTooFarBack
	}
	if r.expected == nil {
		r.expected = map[string]int{}
	}
	for len(r.kept) > 0 && r.kept[len(r.kept)-1].Seq > shared {
		last := &r.kept[len(r.kept)-1]
		results, err := r.split(last)
		if err != nil {
			return err
		}
		for _, one := range results {
			r.expected[one.key]++
		}
		r.keptSize -= sizeKept(last)
		r.kept = r.kept[:len(r.kept)-1]
	}
	// Those that were held back since an earlier rewind were never yielded, so they are no repeats.
	r.held = slices.DeleteFunc(r.held, func(one result) bool {
		if one.seq <= shared {
			return false
		}
		r.strikeOff(one)
		r.heldSize -= keptCost + len(one.data)
		return true
	})
	return nil
}

// strikeOff reports whether a result was expected, and expects it once less.
func (r *repeats) strikeOff(one result) bool {
	if r.expected[one.key] == 0 {
		return false
	}
	r.expected[one.key]--
	if r.expected[one.key] == 0 {
		delete(r.expected, one.key)
	}
	return true
}

// filter returns a delivery with just the results that may be yielded now.
func (r *repeats) filter(d *wire.Delivery) (*wire.Delivery, error) {
	r.keep(d)
	if len(r.expected)+len(r.held) == 0 {
		return d, nil
	}
	results, err := r.split(d)
	if err != nil {
		return nil, err
	}
	for _, one := range results {
		isRepeat := r.strikeOff(one)
		if !isRepeat {
			r.held = append(r.held, one)
			r.heldSize += keptCost + len(one.data)
		}
	}

	unseen := *d
	unseen.Outputs = nil
	unseen.Failures = nil
	switch {
	case len(r.expected) == 0:
		r.release(&unseen)
	case d.End != nil && d.End.Fatal == nil:
		return nil, errDiffers
	case r.heldSize > maxHeld:
		return nil, errTooFarBack
	}
	return &unseen, nil
}

func (r *repeats) release(into *wire.Delivery) {
	for _, one := range r.held {
		if one.isFailure {
			into.Failures = append(into.Failures, one.data...)
		} else {
			into.Outputs = append(into.Outputs, one.data...)
		}
	}
	r.held = nil
	r.heldSize = 0
}

// split takes a delivery's results apart. A failure is known by its piece, since its host may differ.
func (r *repeats) split(d *wire.Delivery) (results []result, err error) {
	for outputs := d.Outputs; len(outputs) > 0; {
		rest, err := r.nextResult(outputs)
		if err != nil {
			return nil, errTooFarBack
		}
		data := outputs[:len(outputs)-len(rest)]
		results = append(results, result{seq: d.Seq, data: data, key: "o" + string(data)})
		outputs = rest
	}
	for failures := d.Failures; len(failures) > 0; {
		failure, rest, err := frame.Next[lease.Failure](failures)
		if err != nil {
			return nil, errTooFarBack
		}
		data := failures[:len(failures)-len(rest)]
		results = append(results, result{seq: d.Seq, isFailure: true, data: data, key: "f" + failure.Piece})
		failures = rest
	}
	return results, nil
}
