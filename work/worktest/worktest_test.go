package worktest_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/javelin/javelin/work/worktest"
)

// Paths counts the binary strings of length 5, with the chosen mistake.
type Paths struct {
	Mistake string
	Path    []int
	Table   []int // shared by all pieces
	Weight  int   `cbor:"-"`
}

var scratch = []int{0}

func (p Paths) Split(context.Context) ([]Paths, error) {
	if len(p.Path) == 5 {
		return nil, nil
	}
	a, b := p, p
	a.Path, b.Path = append(slices.Clone(p.Path), 0), append(slices.Clone(p.Path), 1)
	switch p.Mistake {
	case "append":
		a.Path, b.Path = append(p.Path, 0), append(p.Path, 1) //nolint:gocritic // the mistake under test
	case "random":
		if rand.IntN(2) == 0 {
			a, b = b, a
		}
	}
	return []Paths{a, b}, nil
}

var errLeaf = errors.New("no luck")

func (p Paths) Do(context.Context) ([]int, error) {
	switch p.Mistake {
	case "write":
		p.Table[0]++
	case "behind":
		return []int{p.Weight}, nil
	case "buffer":
		scratch[0]++
		return scratch, nil
	case "error":
		return nil, errLeaf
	}
	return []int{p.Table[0]}, nil
}

func (Paths) Join(_ context.Context, parts [][]int) ([]int, error) {
	parts[0][0] += parts[1][0]
	return parts[0], nil
}

func paths(mistake string) Paths { return Paths{Mistake: mistake, Table: []int{1}, Weight: 1} }

func TestSoundTypesPass(t *testing.T) {
	for _, quirk := range []string{"", "random"} {
		if got, err := worktest.Run(t.Context(), paths(quirk)); err != nil || got[0] != 32 {
			t.Errorf("Run %q: %v, %v", quirk, got, err)
		}
		if got, err := worktest.Each(t.Context(), paths(quirk)); err != nil || len(got) != 32 {
			t.Errorf("Each %q: %v, %v", quirk, got, err)
		}
	}
	if got, err := worktest.Map(t.Context(), []Paths{{Table: []int{7}}, {Table: []int{8}}}); err != nil || got[0][0] != 7 || got[1][0] != 8 {
		t.Errorf("Map: %v, %v", got, err)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for mistake, want := range map[string]string{
		"append": "splits differently",
		"write":  "shares memory with one that ran before it and changed worktest_test.Paths.Table[0]",
		"behind": "Paths.Weight doesn't travel",
		"buffer": "a later part changed",
		"error":  "Do: no luck",
	} {
		_, err := worktest.Run(t.Context(), paths(mistake))
		if err == nil || !strings.Contains(err.Error(), want) || errors.Is(err, errLeaf) != (mistake == "error") {
			t.Errorf("%s: got %v, want %q", mistake, err, want)
		}
	}
}

type Hidden struct{ n int }

func (h Hidden) Do(context.Context) (int, error) { return h.n, nil }

// Lossy's own encoding forgets a field.
type Lossy struct{ A, B byte }

func (l Lossy) MarshalBinary() ([]byte, error)  { return []byte{l.A}, nil }
func (l *Lossy) UnmarshalBinary(b []byte) error { l.A = b[0]; return nil }
func (l Lossy) Do(context.Context) (int, error) { return int(l.B), nil }

func TestTypesThatDontSurviveEncoding(t *testing.T) {
	if _, err := worktest.Map(t.Context(), []Hidden{{1}}); err == nil || !strings.Contains(err.Error(), "Hidden.n") {
		t.Errorf("an unexported field: %v", err)
	}
	if _, err := worktest.Map(t.Context(), []Lossy{{1, 2}}); err == nil || !strings.Contains(err.Error(), "Lossy.B arrives changed") {
		t.Errorf("a lossy marshaller: %v", err)
	}
}
