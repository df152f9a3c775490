package segment

import (
	"bytes"
	"fmt"
	"reflect"

	"github.com/javelin/javelin/internal/protocol/codec"
	"github.com/javelin/javelin/internal/protocol/limit"
)

// A key and a value fit in one message, with room for others.
const (
	maxKey   = 1 << 10
	maxValue = limit.Value / 2
)

// Manager is a node's store of data segments, its own or a neighbour's. Each key names a queue.
type Manager struct {
	node *Node
	rank int
}

// Value is a value of any type. Read one to learn its type before you decode it, or write one to pass it on as it is.
type Value struct {
	typeName string
	shape    uint64
	data     []byte
}

// Type is the name of the type that the value was written as, such as "[]int" or "main.Fish".
func (v Value) Type() string { return v.typeName }

// As decodes v, which must be a T.
func As[T any](v Value) (value T, err error) {
	if same, ok := any(&value).(*Value); ok {
		*same = v
		return value, nil
	}
	if want := reflect.TypeFor[T]().String(); v.typeName != want {
		return value, fmt.Errorf("the value is of type %s, not %s", v.typeName, want)
	}
	c, err := codec.Cached[T]()
	if err != nil {
		return value, err
	}
	if c.Sum != v.shape {
		return value, fmt.Errorf("the value is of another type that is also named %s", v.typeName)
	}
	_, err = c.Next(v.data, &value)
	return value, err
}

// Put appends a copy of value to a key's queue, and raises the key's index. T follows the rules for results.
func Put[T any](m Manager, key string, value T) { write(m, key, value, false) }

// Update is Put, after dropping the head of the queue if there is one.
func Update[T any](m Manager, key string, value T) { write(m, key, value, true) }

func write[T any](m Manager, key string, value T, update bool) {
	v, err := valueOf(&m.node.scratch, &value)
	if err != nil {
		m.node.fail(fmt.Errorf("writing the key %.64q: %w", key, err))
	}
	written := item{Writer: m.node.rank, Type: v.typeName, Shape: v.shape, Data: v.data}
	m.node.request(m.rank, request{Kind: writes, Key: key, Update: update, Item: written})
}

func valueOf[T any](scratch *bytes.Buffer, value *T) (Value, error) {
	if v, ok := any(value).(*Value); ok {
		return *v, nil
	}
	c, err := codec.Cached[T]()
	if err != nil {
		return Value{}, err
	}
	scratch.Reset()
	if err := c.Append(scratch, value); err != nil {
		return Value{}, err
	}
	if scratch.Len() > maxValue {
		return Value{}, fmt.Errorf("the value is over the limit of %s; write it in parts, or pass a resource.Data", limit.MiB(maxValue))
	}
	return Value{reflect.TypeFor[T]().String(), c.Sum, bytes.Clone(scratch.Bytes())}, nil
}

// Input is a read that a code segment waits for.
type Input[T any] struct{ source }

type source struct {
	Manager
	key   string
	after int64
	take  bool
}

// Peek reads the first value of a key, and leaves it there.
func Peek[T any](m Manager, key string) Input[T] { return Input[T]{source{Manager: m, key: key}} }

// Take reads the first value of a key, and removes it.
func Take[T any](m Manager, key string) Input[T] {
	return Input[T]{source{Manager: m, key: key, take: true}}
}

// After makes the input read the first value whose index is higher than the given one.
func (in Input[T]) After(index int64) Input[T] {
	in.after = index
	return in
}

// Data is what an input has read.
type Data[T any] struct {
	Value T
	// Index counts the writes to its key, from 1.
	Index int64
	// From is the node that wrote it.
	From string
}

func (in Input[T]) decode(it item) (Data[T], error) {
	value, err := As[T](Value{it.Type, it.Shape, it.Data})
	nodes := in.node.topology.Nodes
	if err != nil {
		err = fmt.Errorf("reading the key %.64q of node %q, which node %q wrote: %w; use one type for a key, or read a segment.Value", in.key, nodes[in.rank], nodes[it.Writer], err)
	}
	return Data[T]{value, it.Index, nodes[it.Writer]}, err
}
