package guest

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"

	"github.com/javelin/javelin/internal/protocol/codec"
	wireframe "github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/spec"
)

// A piece of a Map or a pool is a run of items, which hosts and homes can read without knowing their type.

// Items describes such a piece.
type Items struct {
	spec.Span
	// Saved says that the first item has saved some state.
	Saved bool
}

// readItems returns a piece's header, and its items one after another.
func readItems(work []byte) (head segment, items []byte, err error) {
	rest, err := segments.Next(work, &head)
	if err != nil || len(head.Frames) != 1 || head.Frames[0].Done != 0 || head.SavedSize < 0 || head.SavedSize > len(rest) {
		return head, nil, errors.Join(errDamaged, err)
	}
	head.Saved = rest[:head.SavedSize]
	items = rest[head.SavedSize:]
	if n := head.Frames[0].Parts; n < 0 || n > len(items) || head.Index < 0 || head.Index > math.MaxInt-n {
		return head, nil, errDamaged
	}
	return head, items, nil
}

// ItemsOf describes a piece of a Map or a pool. One that is damaged has no items.
func ItemsOf(work []byte) Items {
	head, _, err := readItems(work)
	if err != nil {
		return Items{}
	}
	return Items{Span: spec.Span{First: head.Index, Count: head.Frames[0].Parts}, Saved: head.SavedSize > 0}
}

// ItemsOfGrant is ItemsOf for a piece as a slot gets it.
func ItemsOfGrant(job *Job, work []byte) Items {
	if job.Verified {
		_, work, _ = wireframe.Next[Trial](work) // if that is damaged, so is the rest
	}
	return ItemsOf(work)
}

// Bundle makes a piece of n encoded items, the first of which has this position in its job.
func Bundle(items []byte, n, position int) []byte { return bundle(items, n, position, 0, 0) }

// Without returns the tree that is left of a piece without some of its items, and those items' positions.
// The tree's nodes have no IDs yet.
func Without(work []byte, unwanted func(position int) bool) (tree []lease.Node, dropped []int, err error) {
	head, rest, err := readItems(work)
	if err != nil {
		return nil, nil, err
	}
	var run []byte // the wanted items since the last unwanted one
	start := head.Index
	endRun := func(end int) {
		if end > start {
			part := segment{Frames: []shape{{Parts: end - start, Share: head.Frames[0].Share}}, Index: start, Care: head.Care}
			if start == head.Index {
				part.Saved = head.Saved
			}
			data, _ := encodeSegment(part, run) // one frame's header always encodes
			tree = append(tree, lease.Node{State: lease.Given, Data: data})
		}
		run = nil
		start = end + 1
	}
	end := head.Index + head.Frames[0].Parts
	for position := head.Index; position < end; position++ {
		var item []byte
		item, rest, err = codec.Split(rest)
		if err != nil {
			return nil, nil, err
		}
		if unwanted(position) {
			dropped = append(dropped, position)
			endRun(position)
		} else {
			run = append(run, item...)
		}
	}
	endRun(end)

	switch len(tree) {
	case 0:
		tree = []lease.Node{{State: lease.Done}}
	case 1:
	default:
		tree = append([]lease.Node{{State: lease.Open, Parts: len(tree)}}, tree...)
	}
	return tree, dropped, nil
}

// cutShortMark goes before a result that a deadline may have shaped. No encoded value starts with this byte.
const cutShortMark = 0xff

// Output is an item's result, as it streams from a slot.
type Output struct {
	Position int
	Result   []byte
	// CutShort says that the leaf might have given another result with more time.
	CutShort bool
}

// NextOutput returns the first of a Map's or a pool's streamed results, and the rest.
func NextOutput(data []byte) (output Output, rest []byte, err error) {
	output, data, err = outputHead(data)
	if err != nil {
		return output, nil, err
	}
	output.Result, rest, err = codec.Split(data)
	return output, rest, err
}

// outputHead reads all of an Output that comes before its result.
func outputHead(data []byte) (output Output, rest []byte, err error) {
	position, size := binary.Uvarint(data)
	if size <= 0 || position > math.MaxInt {
		return output, nil, errDamaged
	}
	output.Position = int(position)
	rest, output.CutShort = bytes.CutPrefix(data[size:], []byte{cutShortMark})
	return output, rest, nil
}

// RunResult returns the encoded result of a Run, whatever its type.
func RunResult(data []byte) ([]byte, error) {
	result, err := segments.Next(data, new(segment))
	return result, err
}
