package port

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/javelin/javelin/internal/protocol/codec"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/plain"
)

// Home is where a job's resources are.
type Home interface {
	Ask(lease.Ask) (lease.Answer, error)
	Offer(lease.Offer) error
	// Listen may bring better scores to the View. It is cheap when none is due.
	Listen() error
}

// ErrOnlyDo is a Home's refusal of a lock to Split and Join.
var ErrOnlyDo = errors.New("only Do may lock it, since a change counts with a leaf's result")

// View is a job's resources as its pieces see them, one piece at a time.
type View struct {
	list   List
	ids    map[string]int
	home   Home
	scores []atomic.Uint64 // by id, the bits of each bound's best score

	// mu guards the running leaf's locks, below.
	mu     sync.Mutex
	token  uint64 // the home's proof that the leaf holds its locks, or zero if it has none
	locked map[lease.Cell]locked
	order  []lease.Cell
}

// locked is a value that the running leaf has locked.
type locked struct {
	value  any    // the *T that the leaf changes
	was    []byte // the value as it came from the home
	encode func(*bytes.Buffer) error
}

// NewView returns the view of a job that has just begun.
func NewView(list List, home Home) *View {
	v := &View{
		list:   list,
		home:   home,
		ids:    map[string]int{},
		scores: make([]atomic.Uint64, len(list)),
		locked: map[lease.Cell]locked{},
	}
	for id, d := range list {
		v.ids[d.Name] = id
		v.scores[id].Store(math.Float64bits(d.Score))
	}
	return v
}

// HasBound reports whether any of the job's resources is a bound.
func (v *View) HasBound() bool {
	return slices.ContainsFunc(v.list, func(d Declared) bool { return d.Kind == Bound })
}

type viewKey struct{}

// WithView returns the context of a job's pieces.
func WithView(ctx context.Context, v *View) context.Context {
	return context.WithValue(ctx, viewKey{}, v)
}

// find returns the context's view, and the id of a resource in it.
func find(ctx context.Context, name string, kind Kind) (*View, int, error) {
	v, ok := ctx.Value(viewKey{}).(*View)
	if !ok {
		return nil, 0, fmt.Errorf("the resource %q is only for pieces, with the context that their method was given; the client uses the variable that it bound", name)
	}
	id, ok := v.ids[name]
	switch {
	case !ok:
		return nil, 0, v.missing(name)
	case v.list[id].Kind != kind:
		return nil, 0, fmt.Errorf("the resource %q is a resource.%v[%s], not a resource.%v; use one declaration in the client and the piece", name, v.list[id].Kind, v.list[id].Type, kind)
	}
	return v, id, nil
}

func (v *View) missing(name string) error {
	names := make([]string, len(v.list))
	for i, d := range v.list {
		names[i] = fmt.Sprintf("%q", d.Name)
	}
	has := "none"
	if len(names) > 0 {
		has = plain.Cut(strings.Join(names, ", "), 400)
	}
	return fmt.Errorf("the job has no resource named %q (it has %s); give it one with client.Share", name, has)
}

// typed is find for a caller that takes the values to be Ts.
func typed[T any](ctx context.Context, name string, kind Kind, index int) (v *View, cell lease.Cell, c codec.Codec[T], err error) {
	v, id, err := find(ctx, name, kind)
	if err != nil {
		return nil, 0, c, err
	}
	asked, c, _ := declare[T](name, kind) // a type that can't travel is not the resource's
	switch d := v.list[id]; {
	case d.Shape != asked.Shape:
		err = fmt.Errorf("the resource %q holds %s, not %s; use one declaration in the client and the piece", name, d.Type, asked.Type)
	case index < 0 || index >= d.Len:
		err = fmt.Errorf("the resource %q has %d elements, so there is no element %d", name, d.Len, index)
	}
	return v, lease.CellOf(id, index), c, err
}

// Len returns an array's length.
func Len(ctx context.Context, name string) (int, error) {
	v, id, err := find(ctx, name, Array)
	if err != nil {
		return 0, err
	}
	return v.list[id].Len, nil
}

// Fetch returns a cell's value. With lock set, what the leaf makes of it goes into the next Commit.
func Fetch[T any](ctx context.Context, name string, kind Kind, index int, lock bool) (*T, error) {
	v, cell, c, err := typed[T](ctx, name, kind, index)
	if err != nil {
		return nil, err
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if value, ok := v.locked[cell].value.(*T); ok {
		return value, nil
	}
	if lock && len(v.locked) == limit.Locks {
		return nil, fmt.Errorf("a leaf locks at most %d values; put more in each", limit.Locks)
	}
	answer, err := v.home.Ask(lease.Ask{Cell: cell, Lock: lock, Token: v.token})
	if lock && answer.Token != 0 {
		v.token = answer.Token
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", v.list.Describe(cell), err)
	}
	value := new(T)
	if err := replace(c, value, answer.Value); err != nil {
		return nil, fmt.Errorf("%s: %w", v.list.Describe(cell), err)
	}
	if lock {
		v.order = append(v.order, cell)
		encode := func(buf *bytes.Buffer) error { return c.Append(buf, value) }
		v.locked[cell] = locked{value: value, was: answer.Value, encode: encode}
	}
	return value, nil
}

// Commit returns what the leaf has changed, or nil if it holds no lock.
func (v *View) Commit() (*lease.Commit, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.token == 0 {
		return nil, nil
	}
	commit, size := &lease.Commit{Token: v.token}, 0
	for _, cell := range v.order {
		var buf bytes.Buffer
		l := v.locked[cell]
		if err := l.encode(&buf); err != nil {
			return nil, fmt.Errorf("%s can't be sent: %w", v.list.Describe(cell), err)
		}
		if bytes.Equal(buf.Bytes(), l.was) {
			continue
		}
		size += buf.Len()
		if size > limit.Writes {
			return nil, fmt.Errorf("it changed over %s of resources, the limit for one leaf; use smaller leaves", limit.MiB(limit.Writes))
		}
		commit.Writes = append(commit.Writes, lease.Write{Cell: cell, Value: buf.Bytes()})
		commit.Growth += int64(buf.Len() - len(l.was))
	}
	return commit, nil
}

// HoldsLock reports whether ctx is that of a leaf with a lock.
func HoldsLock(ctx context.Context) bool {
	v, ok := ctx.Value(viewKey{}).(*View)
	if !ok {
		return false
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.token != 0
}

// Unlock forgets the leaf's locks.
func (v *View) Unlock() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.token = 0
	v.order = nil
	clear(v.locked)
}

func (v *View) score(id int) float64 { return math.Float64frombits(v.scores[id].Load()) }

// Hear takes in scores, and reports whether any was better.
func (v *View) Hear(offers ...lease.Offer) (better bool) {
	for _, o := range offers {
		if v.list.Takes(o) {
			lowered := v.lower(o.Bound, o.Score)
			better = better || lowered
		}
	}
	return better
}

// lower sets a bound's score, unless it has one as good. A step's own goroutines may do so at the same time.
func (v *View) lower(id int, score float64) (lowered bool) {
	for !lowered {
		old := v.scores[id].Load()
		isBetter := score < math.Float64frombits(old)
		if !isBetter {
			return false
		}
		lowered = v.scores[id].CompareAndSwap(old, math.Float64bits(score))
	}
	return true
}

// Score returns a bound's best score, as far as this slot knows.
func Score(ctx context.Context, name string) (float64, error) {
	v, id, err := find(ctx, name, Bound)
	if err != nil {
		return 0, err
	}
	err = v.home.Listen()
	return v.list[id].Signed(v.score(id)), err
}

// Improve passes on an answer whose score is better than any known.
func Improve[T any](ctx context.Context, name string, score float64, answer T) error {
	v, id, err := find(ctx, name, Bound)
	if err != nil {
		return err
	}
	offer := lease.Offer{Bound: id, Score: v.list[id].Signed(score)}
	if offer.Score >= v.score(id) {
		return nil
	}
	_, _, c, err := typed[T](ctx, name, Bound, 0)
	if err != nil {
		return err
	}
	var buf bytes.Buffer
	err = c.Append(&buf, &answer)
	switch {
	case math.IsNaN(score):
		err = errors.New("the score is NaN")
	case buf.Len() > limit.Answer:
		err = fmt.Errorf("the answer takes %d bytes, over the limit of %s; pass a handle from resource.Upload", buf.Len(), limit.MiB(limit.Answer))
	case err == nil:
		// The host has the answer before this slot prunes by its score.
		offer.Answer = buf.Bytes()
		err = v.home.Offer(offer)
	}
	if err != nil {
		return fmt.Errorf("improving the resource %q: %w", name, err)
	}
	v.Hear(offer)
	return nil
}
