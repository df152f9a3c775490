package placement

import (
	"slices"
	"testing"
	"time"
)

// lender has its slots with these jobs, and free more.
func lender(free int, slots ...int) Lender {
	l := Lender{Slots: free}
	for _, n := range slots {
		l.Slots, l.Seats = l.Slots+n, append(l.Seats, Seat{Fits: true, Slots: n})
	}
	return l
}

func changed(l Lender, job int, change func(*Seat)) Lender {
	change(&l.Seats[job])
	return l
}

func totals(lenders []Lender) (slots []int, evicted bool) {
	slots = make([]int, len(lenders[0].Seats))
	for _, l := range lenders {
		for i, seat := range l.Seats {
			slots[i], evicted = slots[i]+seat.Slots, evicted || seat.Evicted
		}
	}
	return slots, evicted
}

func TestDivide(t *testing.T) {
	eager, other := Claim{Spare: true}, Claim{Spare: true, Researcher: "other"}
	idle := func(n int) func(*Seat) { return func(s *Seat) { s.Idle = n } }
	unfit := func(s *Seat) { s.Fits = false }
	for name, c := range map[string]struct {
		claims  []Claim
		lenders []Lender
		want    []int
		evicted bool
	}{
		"one job gets all":             {[]Claim{eager}, []Lender{lender(3, 0), lender(2, 0)}, []int{5}, false},
		"a short list gets few":        {[]Claim{{Spare: true, Most: 2}}, []Lender{lender(3, 0), lender(2, 0)}, []int{2}, false},
		"a new job gets half":          {[]Claim{eager, eager}, []Lender{lender(0, 3, 0), lender(0, 5, 0)}, []int{4, 4}, true},
		"a third job":                  {[]Claim{eager, eager, eager}, []Lender{lender(0, 6, 0, 0), lender(0, 0, 6, 0)}, []int{4, 4, 4}, true},
		"an odd slot stays":            {[]Claim{eager, eager}, []Lender{lender(0, 2, 3)}, []int{2, 3}, false},
		"idle slots go first":          {[]Claim{{}, eager}, []Lender{lender(0, 2, 0), changed(lender(0, 6, 0), 0, idle(5))}, []int{3, 5}, false},
		"a job with no use for more":   {[]Claim{eager, {}}, []Lender{lender(0, 7, 1)}, []int{7, 1}, false},
		"a host that can't run one":    {[]Claim{eager, eager}, []Lender{changed(lender(0, 0, 4), 1, unfit), lender(1, 0, 0)}, []int{4, 1}, false},
		"a job whose client is away":   {[]Claim{{Spare: true, Background: true}, eager}, []Lender{lender(0, 4, 0)}, []int{0, 4}, true},
		"a researcher with many jobs":  {[]Claim{eager, eager, eager, other}, []Lender{lender(0, 4, 4, 4, 0)}, []int{2, 2, 2, 6}, true},
		"whose new job takes its own":  {[]Claim{eager, eager, other}, []Lender{lender(0, 4, 0, 0), lender(0, 0, 0, 4)}, []int{2, 2, 4}, true},
		"which uses what nobody wants": {[]Claim{{Spare: true, Background: true}, {}}, []Lender{changed(lender(0, 0, 4), 1, idle(3))}, []int{3, 1}, false},
	} {
		Divide(c.claims, c.lenders, time.Second)
		if got, evicted := totals(c.lenders); !slices.Equal(got, c.want) || evicted != c.evicted {
			t.Errorf("%s: %v, evicted %v", name, got, evicted)
		}
	}
}

func TestJobsTakeTurnsOnOneSlotWithoutEvictions(t *testing.T) {
	claims := []Claim{{Spare: true}, {Spare: true}, {Spare: true}}
	lenders := []Lender{lender(1, 0, 0, 0)}
	ticks := make([]int, len(claims))
	for now := time.Second; now <= time.Minute; now += time.Second {
		Divide(claims, lenders, now)
		slots, evicted := totals(lenders)
		if ticks[slices.Index(slots, 1)]++; evicted {
			t.Fatal("a leaf was evicted at", now)
		}
	}
	if !slices.Equal(ticks, []int{20, 20, 20}) {
		t.Errorf("the jobs had the slot for %v seconds", ticks)
	}
}
