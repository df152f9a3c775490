package lease

// Policy is the order in which a thief tries its victims.
type Policy uint8

const (
	// Probabilistic draws victims at random.
	Probabilistic Policy = iota
	// Deterministic arranges a level's children in a balanced tree. A thief tries its
	// own children in that tree, then its parent, then outward.
	Deterministic
)

func (p Policy) String() string {
	if p == Deterministic {
		return "deterministic"
	}
	return "probabilistic"
}
