package resource

import (
	"container/list"
	"context"
	"io"
	"reflect"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"unsafe"
)

// Decode returns decode's value for the data, and keeps it in the slot for later
// pieces and jobs. So nobody may change the value, and it must depend on the data
// alone. Values that haven't been used for longest make room for others.
//
// Pass a named function: each closure over variables counts as a new one, and is called again.
func Decode[T any](ctx context.Context, d Data, decode func(*io.SectionReader) (T, error)) (T, error) {
	// The closure's own address, since reflect's Pointer is the same for all the closures of one literal.
	decoder := *(*unsafe.Pointer)(unsafe.Pointer(&decode))
	entry := decoded.entry(decodedKey{data: d, result: reflect.TypeFor[T](), decoder: decoder})
	entry.mu.Lock()
	defer entry.mu.Unlock()
	if value, ok := entry.value.(*T); ok {
		return *value, nil
	}
	from := &witness{reader: reader{ctx, d}}
	value, err := decode(io.NewSectionReader(from, 0, d.Size))
	if failed := from.failed.Load(); failed != nil {
		err = *failed
	}
	if err == nil {
		entry.value = &value
	}
	return value, err
}

// witness notes a failed read, so that a decoder that overlooks it can't leave half a value in the slot.
type witness struct {
	reader
	failed atomic.Pointer[error]
}

func (w *witness) ReadAt(p []byte, offset int64) (int, error) {
	n, err := w.reader.ReadAt(p, offset)
	if err != nil {
		w.failed.CompareAndSwap(nil, &err)
	}
	return n, err
}

type decodedKey struct {
	data    Data
	result  reflect.Type
	decoder unsafe.Pointer
}

// cost goes by the data's size, since a value's own isn't known.
func (k decodedKey) cost() int64 { return k.data.Size + 1<<10 }

type decodedValue struct {
	key   decodedKey
	mu    sync.Mutex // held while it is decoded
	value any        // a pointer to key.result, or nil
}

// decoded belongs to the process, as the memory that it takes does.
var decoded = decodedCache{byKey: map[decodedKey]*list.Element{}}

type decodedCache struct {
	mu    sync.Mutex
	byKey map[decodedKey]*list.Element
	byUse list.List // of *decodedValue, the latest first
	size  int64
}

// entry makes room for a value before it is decoded.
func (c *decodedCache) entry(key decodedKey) *decodedValue {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byKey[key] == nil {
		// A slot sets the runtime's limit to three quarters of its own.
		room := min(debug.SetMemoryLimit(-1)/3, 4<<30)
		c.size += key.cost()
		for c.size > room && c.byUse.Len() > 0 {
			old := c.byUse.Remove(c.byUse.Back()).(*decodedValue).key
			delete(c.byKey, old)
			c.size -= old.cost()
		}
		c.byKey[key] = c.byUse.PushFront(&decodedValue{key: key})
	}
	c.byUse.MoveToFront(c.byKey[key])
	return c.byKey[key].Value.(*decodedValue)
}
