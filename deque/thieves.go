package deque

// thieves is the ring of parked children, which want work, in the order in which they are served.
type thieves struct {
	first  *child
	demand int // the sum of the children's demands
}

// setDemand notes how many more pieces c could start, and parks or unparks it to match.
func (t *thieves) setDemand(c *child, demand int) {
	if c.demand == 0 && demand > 0 {
		t.add(c)
	} else if c.demand > 0 && demand == 0 {
		t.remove(c)
	}
	t.demand += demand - c.demand
	c.demand = demand
}

// add puts c at the back.
func (t *thieves) add(c *child) {
	if t.first == nil {
		t.first = c
		c.next, c.prev = c, c
		return
	}
	c.next = t.first
	c.prev = t.first.prev
	c.prev.next = c
	c.next.prev = c
}

func (t *thieves) remove(c *child) {
	c.prev.next = c.next
	c.next.prev = c.prev
	if c.next == c {
		t.first = nil
	} else if t.first == c {
		t.first = c.next
	}
	c.next, c.prev = nil, nil
}

func (t *thieves) moveToFront(c *child) {
	t.remove(c)
	t.add(c)
	t.first = c
}

// find returns the first thief that suits, or nil.
func (t *thieves) find(suits func(*child) bool) *child {
	for c := t.first; c != nil; c = c.next {
		if suits(c) {
			return c
		}
		if c.next == t.first {
			break
		}
	}
	return nil
}

// takeTurn returns the first thief and sends it to the back.
func (t *thieves) takeTurn() *child {
	c := t.first
	t.first = c.next
	return c
}
