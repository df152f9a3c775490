package pool

import (
	"container/heap"
	"slices"
)

// finishedItems hands out items by their order. Most finish in that order, and so need no heap.
type finishedItems struct {
	inOrder    []finishedItem
	outOfOrder itemHeap
	// stale counts the items in both lists that have been collected since.
	stale int
}

type finishedItem struct {
	order int64
	*Item
}

func (a finishedItem) isBefore(b finishedItem) bool {
	return a.order < b.order || a.order == b.order && a.Index < b.Index
}

func (f *finishedItems) add(item finishedItem) {
	if n := len(f.inOrder); n > 0 && item.isBefore(f.inOrder[n-1]) {
		heap.Push(&f.outOfOrder, item)
	} else {
		f.inOrder = append(f.inOrder, item)
	}
}

func (f *finishedItems) count() int { return len(f.inOrder) + len(f.outOfOrder) - f.stale }

// take returns the first item that isn't collected, or nil.
func (f *finishedItems) take() *Item {
	for len(f.inOrder)+len(f.outOfOrder) > 0 {
		var first finishedItem
		if len(f.inOrder) == 0 || len(f.outOfOrder) > 0 && f.outOfOrder[0].isBefore(f.inOrder[0]) {
			first = heap.Pop(&f.outOfOrder).(finishedItem)
		} else {
			first = f.inOrder[0]
			f.inOrder[0] = finishedItem{}
			f.inOrder = f.inOrder[1:]
		}
		if first.state == finished {
			return first.Item
		}
		f.stale--
	}
	return nil
}

// noteCollected is for an item that was handed out by itself. It keeps those from piling up in a program that never asks for the next.
func (f *finishedItems) noteCollected() {
	f.stale++
	if 2*f.stale > len(f.inOrder)+len(f.outOfOrder) {
		isStale := func(item finishedItem) bool { return item.state != finished }
		f.inOrder = slices.DeleteFunc(f.inOrder, isStale)
		f.outOfOrder = slices.DeleteFunc(f.outOfOrder, isStale)
		heap.Init(&f.outOfOrder)
		f.stale = 0
	}
}

type itemHeap []finishedItem

func (h itemHeap) Len() int           { return len(h) }
func (h itemHeap) Less(i, j int) bool { return h[i].isBefore(h[j]) }
func (h itemHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *itemHeap) Push(item any)     { *h = append(*h, item.(finishedItem)) }

func (h *itemHeap) Pop() any {
	end := len(*h) - 1
	last := (*h)[end]
	*h = slices.Delete(*h, end, end+1)
	return last
}
