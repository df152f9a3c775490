package verify

import (
	"slices"

	"github.com/javelin/javelin/internal/protocol/wire"
)

// Comparison asks the client whether two claims differ only in results that their type takes for equal.
type Comparison = wire.Comparison

type comparing struct {
	id      uint64
	hearing *hearing
	a, b    *claim
}

// compare reports whether h waits for the client.
func (j *Jury) compare(h *hearing) bool {
	answer := h.sort(j.config.Equal)
	if answer != nil && !slices.ContainsFunc(j.comparing, func(c comparing) bool { return c.hearing == h }) {
		c := comparing{j.mint.Next().Serial, h, answer, h.unsorted[0].claim}
		j.comparing, j.out.Comparisons = append(j.comparing, c), append(j.out.Comparisons, Comparison{ID: c.id, A: c.a.values(), B: c.b.values()})
	}
	return answer != nil
}

// Compared takes in the client's answer.
func (j *Jury) Compared(id uint64, equal bool) {
	i := slices.IndexFunc(j.comparing, func(c comparing) bool { return c.id == id })
	if i < 0 {
		return
	}
	c, h := j.comparing[i], j.comparing[i].hearing
	j.comparing, j.touched = slices.Delete(j.comparing, i, i+1), append(j.touched, h)
	switch {
	case len(h.unsorted) == 0 || h.unsorted[0].claim != c.b: // it has been reopened
	case equal:
		h.file(c.a)
	default:
		h.compared++
	}
}

// AskAgain repeats the open comparisons, for a client that has just attached.
func (j *Jury) AskAgain() {
	for _, c := range j.comparing {
		j.touched = append(j.touched, c.hearing)
	}
	j.comparing = nil
}
