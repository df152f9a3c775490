package deque

// Policy is the order in which a thief tries its victims.
type Policy uint8

const (
	// Probabilistic draws victims at random.
	Probabilistic Policy = iota
	// Deterministic seats the children in a balanced tree. A thief tries its
	// own children there, then its parent, then outward.
	Deterministic
)

func (p Policy) String() string {
	if p == Deterministic {
		return "deterministic"
	}
	return "probabilistic"
}

// victim picks from a set that isn't empty. The parent steals as a nil thief.
func (l *Level) victim(among *seatSet, thief *child) *child {
	switch {
	case l.policy != Deterministic:
		return l.seats[among.nth(l.rand.IntN(among.count()))]
	case thief == nil:
		return l.seats[among.highest(0)]
	}
	return l.seats[among.nearest(thief.seat)]
}

// seatSet is a set of seats in a binary tree, where seat i is the parent of
// 2i+1 and 2i+2. Each seat counts the members of its subtree, so that both
// policies find a victim in logarithmic time.
type seatSet struct {
	member []bool
	within []int
}

func (s *seatSet) count() int { return s.below(0) }

func (s *seatSet) below(seat int) int {
	if seat >= len(s.within) {
		return 0
	}
	return s.within[seat]
}

func (s *seatSet) has(seat int) bool { return seat < len(s.member) && s.member[seat] }

func (s *seatSet) set(seat int, member bool) {
	if s.has(seat) == member {
		return
	}
	for len(s.member) <= seat {
		s.member, s.within = append(s.member, false), append(s.within, 0)
	}
	s.member[seat] = member
	delta := -1
	if member {
		delta = 1
	}
	for i := seat + 1; i > 0; i /= 2 {
		s.within[i-1] += delta
	}
}

// nth returns the member that has n members before it in preorder.
func (s *seatSet) nth(n int) int {
	for seat := 0; ; {
		if s.has(seat) {
			if n == 0 {
				return seat
			}
			n--
		}
		seat = 2*seat + 1
		if left := s.below(seat); n >= left {
			n, seat = n-left, seat+1
		}
	}
}

// highest walks down from seat, whose subtree has a member, to the first one.
func (s *seatSet) highest(seat int) int {
	for !s.has(seat) {
		seat = s.nextDown(seat)
	}
	return seat
}

// nextDown returns a child of seat with a member in its subtree, preferring one
// that is a member itself.
func (s *seatSet) nextDown(seat int) int {
	left, right := 2*seat+1, 2*seat+2
	if s.below(left) == 0 || !s.has(left) && s.has(right) {
		return right
	}
	return left
}

// nearest searches below seat, then its parent and that one's subtree, and so
// on outward. The seat itself comes last.
func (s *seatSet) nearest(seat int) int {
	if down := s.nextDown(seat); s.below(down) > 0 {
		return s.highest(down)
	}
	for at := seat; at > 0; at = (at - 1) / 2 {
		if parent := (at - 1) / 2; s.has(parent) {
			return parent
		}
		if sibling := ((at + 1) ^ 1) - 1; s.below(sibling) > 0 {
			return s.highest(sibling)
		}
	}
	return seat
}
