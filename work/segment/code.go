package segment

import "cmp"

// code is a code segment.
type code struct {
	sources []source
	items   []item // what each source has answered
	missing int    // the sources that have yet to answer
	body    func([]item) error
}

// awaited is one of a code segment's inputs.
type awaited struct {
	*code
	place int
}

// start makes a code segment's reads. The segment is ready when all are answered.
func (n *Node) start(sources []source, body func([]item) error) {
	if n.ended {
		panic(stale)
	}
	c := &code{sources: sources, items: make([]item, len(sources)), missing: len(sources), body: body}
	if c.missing == 0 {
		n.ready = append(n.ready, c)
	}
	for i, s := range sources {
		n.reads++
		n.awaited[n.reads] = awaited{c, i}
		r := read{Reader: n.rank, ID: n.reads, After: s.after, Take: s.take}
		n.request(s.rank, request{Kind: reads, Key: s.key, Read: r})
	}
}

// arrive takes in the answer to one of this node's reads.
func (n *Node) arrive(id uint64, it item) {
	if a, ok := n.awaited[id]; ok {
		delete(n.awaited, id)
		a.items[a.place] = it
		a.missing--
		if a.missing == 0 {
			n.ready = append(n.ready, a.code)
		}
	}
}

// Go starts a code segment that has no inputs. It runs after those that are ready now.
func (n *Node) Go(body func() error) { n.start(nil, func([]item) error { return body() }) }

// On starts a code segment. Its read is made at once, and its body runs once, when that has been
// answered. A body may write data and start more segments, itself among them.
func On[A any](a Input[A], body func(Data[A]) error) {
	a.node.start([]source{a.source}, func(items []item) error {
		first, err := a.decode(items[0])
		if err != nil {
			return err
		}
		return body(first)
	})
}

// On2 is On for two inputs. Each is read as soon as it can be, and the body waits for both.
func On2[A, B any](a Input[A], b Input[B], body func(Data[A], Data[B]) error) {
	a.node.start([]source{a.source, b.source}, func(items []item) error {
		first, errA := a.decode(items[0])
		second, errB := b.decode(items[1])
		if err := cmp.Or(errA, errB); err != nil {
			return err
		}
		return body(first, second)
	})
}

// On3 is On for three inputs.
func On3[A, B, C any](a Input[A], b Input[B], c Input[C], body func(Data[A], Data[B], Data[C]) error) {
	a.node.start([]source{a.source, b.source, c.source}, func(items []item) error {
		first, errA := a.decode(items[0])
		second, errB := b.decode(items[1])
		third, errC := c.decode(items[2])
		if err := cmp.Or(errA, errB, errC); err != nil {
			return err
		}
		return body(first, second, third)
	})
}

// OnAll is On for any number of inputs of one type. For several types, read Values and use [As].
func OnAll[T any](n *Node, inputs []Input[T], body func([]Data[T]) error) {
	sources := make([]source, len(inputs))
	for i, in := range inputs {
		sources[i] = in.source
	}
	n.start(sources, func(items []item) (err error) {
		all := make([]Data[T], len(items))
		for i, it := range items {
			all[i], err = (Input[T]{sources[i]}).decode(it)
			if err != nil {
				return err
			}
		}
		return body(all)
	})
}
