package guest

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/limit"
)

// keep is how much of its stack a walk goes on with after a report. Parts past
// a page are given away in any case, so that no report repeats a long list.
type keep uint8

const (
	keepAll keep = iota
	keepHalf
	keepLeaf
	keepNothing
)

// deepStack is the depth past which a frame's place says little about the size
// of its parts. Below it, older frames hold larger pieces and are dealt apart.
const deepStack = 64

// todoList is the encoded parts still to do, in the order the walk would reach them.
type todoList struct {
	data    bytes.Buffer
	offsets []int // of each part, and of the end
	frames  []int // where in the stack each part is
}

func (t *todoList) len() int                  { return len(t.frames) }
func (t *todoList) slice(from, to int) []byte { return t.data.Bytes()[t.offsets[from]:t.offsets[to]] }

// page returns the end of a bundle that starts at part from. It takes as many of the parts before to
// as fit in a page, and at least one.
func (t *todoList) page(from, to int) int {
	fits, _ := slices.BinarySearch(t.offsets[from:to+1], t.offsets[from]+limit.Page+1)
	return min(to, from+max(fits-1, 1))
}

// group returns the run of parts, around part i, that are presumably of one size.
func (t *todoList) group(i int, deep bool) (from, to int) {
	if deep {
		return 0, t.len()
	}
	for from, to = i, i; to < t.len() && t.frames[to] == t.frames[i]; {
		to++
	}
	for from > 0 && t.frames[from-1] == t.frames[i] {
		from--
	}
	return from, to
}

// canHalve reports whether the stack has two parts or more to do.
func (w *walk[W, R]) canHalve() bool {
	n := 0
	for i := len(w.stack) - 1; i >= 0 && n < 2; i-- {
		n += len(w.stack[i].todo())
	}
	return n >= 2
}

// cut encodes the stack as a tree for the ledger, and drops from the stack what it gives away.
func (w *walk[W, R]) cut(how keep) ([]lease.Node, error) {
	todo, err := w.encodeTodo()
	if err != nil {
		return nil, err
	}
	kept := w.chooseKept(todo, how)
	given := w.bundles(todo, kept, how)
	var tree []lease.Node
	// A lone leaf sheds the joins above it too: they must not run in its name.
	if len(given) > 0 || how == keepLeaf && w.mode == Run && len(w.stack) > 1 {
		recipe, err := w.shed(todo, kept, how)
		if err != nil {
			return nil, err
		}
		tree = append(tree, lease.Node{State: lease.Open, Parts: 1 + len(given), Data: recipe})
	}
	own := lease.Node{State: lease.Kept}
	own.Data, err = w.encodeStack(todo)
	if err != nil {
		return nil, err
	}
	if how == keepNothing {
		own.State = lease.Given
	}
	if !w.changed {
		own.Trouble = w.trouble // still before the step that crashed
	} else {
		w.trouble = nil
		if w.watched > 0 {
			own.Trouble = &lease.Trouble{Suspicion: w.watched}
		}
	}
	tree = append(tree, own)
	tree = append(tree, given...)
	return tree, checkSize(tree...)
}

func checkSize(tree ...lease.Node) error {
	if size := (&lease.Update{Tree: tree}).Size(); size > limit.State {
		return fmt.Errorf("the parts of one Split, or the results for one Join, take %s, over the limit of %s; split into fewer parts at a time",
			limit.MiB(size), limit.MiB(limit.State))
	}
	return nil
}

// encodeTodo encodes every part that is still to do. In an Each, a part that can't be sent fails alone
// and is dropped. In any other job it is an error.
func (w *walk[W, R]) encodeTodo() (*todoList, error) {
	todo := &todoList{offsets: []int{0}}
	for depth := len(w.stack) - 1; depth >= 0; depth-- {
		f := &w.stack[depth]
		for i := f.next; i < len(f.parts); i++ {
			err := w.Pieces.Append(&todo.data, &f.parts[i])
			if err == nil {
				todo.offsets = append(todo.offsets, todo.data.Len())
				todo.frames = append(todo.frames, depth)
				continue
			}
			failure := w.blame(lease.Failure{Cause: "it can't be sent: " + err.Error()}, f.parts[i], i)
			if w.mode != Each {
				return nil, unsendable{failure}
			}
			w.news.Failures = append(w.news.Failures, failure)
			w.news.Share += f.share
			f.parts = slices.Concat(f.parts[:i], f.parts[i+1:])
			w.dropped++
			i--
		}
	}
	return todo, nil
}

// chooseKept returns how many of the first parts the walk keeps.
func (w *walk[W, R]) chooseKept(todo *todoList, how keep) int {
	n := todo.len()
	switch {
	case n == 0:
		return 0
	case how == keepLeaf:
		return 1
	case how == keepHalf:
		from, _ := todo.group(n-1, len(w.stack) > deepStack)
		return todo.page(0, max(1, from+(n-from)/2))
	}
	return todo.page(0, n)
}

// bundles packs the parts from kept on. Beside a long leaf they come in sizes
// that double, so that the slot takes back a few and a thief takes half.
func (w *walk[W, R]) bundles(todo *todoList, kept int, how keep) []lease.Node {
	var given []lease.Node
	for from := kept; from < todo.len(); {
		start, end := todo.group(from, len(w.stack) > deepStack)
		for from < end {
			to := end
			for how == keepLeaf && start+(to-start)/2 > from {
				to = start + (to-start)/2
			}
			to = todo.page(from, to)
			share := 0.0
			for _, depth := range todo.frames[from:to] {
				share += w.stack[depth].share
			}
			count := to - from
			index := w.index + w.stack[0].next + from
			data := bundle(todo.slice(from, to), count, index, share/float64(count), w.care)
			given = append(given, lease.Node{State: lease.Given, Data: data})
			from = to
		}
	}
	return given
}

// shed drops the parts from kept on, with the frames that wait for them, and
// returns those frames as a recipe. The frame at the cut stays as the new base.
func (w *walk[W, R]) shed(todo *todoList, kept int, how keep) (recipe []byte, err error) {
	base := len(w.stack) - 1
	if how != keepLeaf {
		base = todo.frames[kept]
	}
	f := &w.stack[base]
	staying := 0
	for i := kept - 1; i >= 0 && todo.frames[i] == base; i-- {
		staying++
	}
	if w.mode == Run {
		recipe, err = w.encodeRecipe(base)
		if err != nil {
			return nil, err
		}
	}
	w.index += f.next
	*f = frame[W, R]{parts: slices.Clone(f.todo()[:staying]), share: f.share}
	w.stack = slices.Delete(w.stack, 0, base)
	return recipe, nil
}

func (w *walk[W, R]) encodeRecipe(base int) ([]byte, error) {
	head := segment{Recipe: true}
	var values bytes.Buffer
	for depth := base; depth >= 0; depth-- {
		f := &w.stack[depth]
		s := shape{Done: len(f.done), Parts: len(f.todo())}
		if depth == base && base < len(w.stack)-1 {
			s.Parts++ // the part that the walk is in
		}
		head.Frames = append(head.Frames, s)
		if err := w.encodeFrame(&values, depth); err != nil {
			return nil, err
		}
	}
	return encodeSegment(head, values.Bytes())
}

// encodeStack encodes the stack as work. Its parts are the first in todo.
func (w *walk[W, R]) encodeStack(todo *todoList) ([]byte, error) {
	head := segment{Index: w.index + w.stack[0].next, Saved: w.saved}
	var values bytes.Buffer
	at := 0
	for depth := len(w.stack) - 1; depth >= 0; depth-- {
		f := &w.stack[depth]
		n := len(f.todo())
		head.Frames = append(head.Frames, shape{Done: len(f.done), Parts: n, Share: f.share})
		if err := w.encodeFrame(&values, depth); err != nil {
			return nil, err
		}
		values.Write(todo.slice(at, at+n))
		at += n
	}
	return encodeSegment(head, values.Bytes())
}

// encodeFrame appends what a Run needs to join a frame: its piece and its results.
func (w *walk[W, R]) encodeFrame(buf *bytes.Buffer, depth int) error {
	f := &w.stack[depth]
	if w.mode == Run && depth > 0 {
		if err := w.Pieces.Append(buf, &f.piece); err != nil {
			return unsendable{w.blame(lease.Failure{Cause: "it can't be sent: " + err.Error()}, f.piece, 0)}
		}
	}
	finished := f.next
	if depth < len(w.stack)-1 {
		finished--
	}
	for i := range f.done {
		if err := w.Results.Append(buf, &f.done[i]); err != nil {
			// Results that came with the frame have no part here, but were encoded before.
			if at := finished - len(f.done) + i; at >= 0 && at < len(f.parts) {
				return unsendable{w.blame(lease.Failure{Cause: "its result can't be sent: " + err.Error()}, f.parts[at], 0)}
			}
			return fmt.Errorf("a result can't be sent: %w", err)
		}
	}
	return nil
}

// encodeResults encodes the results of the base frame.
func (w *walk[W, R]) encodeResults(results []R) ([]byte, error) {
	var values bytes.Buffer
	if err := w.encodeFrame(&values, 0); err != nil {
		return nil, err
	}
	data, err := encodeSegment(segment{Frames: []shape{{Done: len(results)}}}, values.Bytes())
	if err != nil {
		return nil, err
	}
	return data, checkSize(lease.Node{Data: data})
}
