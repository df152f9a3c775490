package deque

import "github.com/javelin/javelin/internal/protocol/lease"

// Policy is the order in which a thief tries its victims.
type Policy = lease.Policy

// The policies.
const (
	Probabilistic = lease.Probabilistic
	Deterministic = lease.Deterministic
)

// victim picks a child from a set that isn't empty. The parent level steals as a nil thief.
func (l *Level) victim(among *childSet, thief *child) *child {
	switch {
	case l.policy != Deterministic:
		n := l.rand.IntN(among.count())
		return l.positions[among.nth(n)]
	case thief == nil:
		return l.positions[among.highest(0)]
	default:
		return l.positions[among.nearest(thief.position)]
	}
}

// childSet is a set of children's positions. The positions form a binary tree, in which i is the
// parent of 2i+1 and 2i+2. Each position counts the members of its subtree, so that both
// policies find a victim in logarithmic time.
type childSet struct {
	member []bool
	counts []int // by position, the members of its subtree
}

func (s *childSet) count() int { return s.inSubtree(0) }

// inSubtree counts the members at and below a position.
func (s *childSet) inSubtree(position int) int {
	if position >= len(s.counts) {
		return 0
	}
	return s.counts[position]
}

func (s *childSet) has(position int) bool { return position < len(s.member) && s.member[position] }

// set adds or removes a position.
func (s *childSet) set(position int, member bool) {
	if s.has(position) == member {
		return
	}
	for len(s.member) <= position {
		s.member = append(s.member, false)
		s.counts = append(s.counts, 0)
	}
	s.member[position] = member
	delta := -1
	if member {
		delta = 1
	}
	// Count it in each ancestor too. Numbered from one, the parent of i is i/2.
	for i := position + 1; i > 0; i /= 2 {
		s.counts[i-1] += delta
	}
}

// nth returns the member that has n members before it in preorder.
func (s *childSet) nth(n int) int {
	position := 0
	for {
		if s.has(position) {
			if n == 0 {
				return position
			}
			n--
		}
		left, right := childrenOf(position)
		if onLeft := s.inSubtree(left); n < onLeft {
			position = left
		} else {
			n -= onLeft
			position = right
		}
	}
}

// highest walks down from a position whose subtree has a member, and returns the first member that it meets.
func (s *childSet) highest(position int) int {
	for !s.has(position) {
		position = s.nextDown(position)
	}
	return position
}

// nextDown returns a child of position with a member in its subtree, if either has one.
// It prefers a child that is a member itself, and then the left one.
func (s *childSet) nextDown(position int) int {
	left, right := childrenOf(position)
	if s.inSubtree(left) == 0 || (!s.has(left) && s.has(right)) {
		return right
	}
	return left
}

// nearest searches below position, then its parent and its sibling's subtree, and so
// on outward. The position itself comes last.
func (s *childSet) nearest(position int) int {
	if down := s.nextDown(position); s.inSubtree(down) > 0 {
		return s.highest(down)
	}
	for at := position; at > 0; at = parentOf(at) {
		if s.has(parentOf(at)) {
			return parentOf(at)
		}
		if s.inSubtree(siblingOf(at)) > 0 {
			return s.highest(siblingOf(at))
		}
	}
	return position
}

func childrenOf(position int) (left, right int) { return 2*position + 1, 2*position + 2 }

func parentOf(position int) int { return (position - 1) / 2 }

func siblingOf(position int) int {
	if position%2 == 1 {
		return position + 1
	}
	return position - 1
}
