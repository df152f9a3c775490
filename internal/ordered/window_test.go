package ordered

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestAWindowActsAsAMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var window Window[int]
	model := map[int]int{}
	for step := range 20_000 {
		key := step/20 + random.IntN(200) - 10
		if key >= 0 && random.IntN(3) == 0 {
			window.Put(key, key)
			model[key] = key
			continue
		}
		want, isThere := model[key]
		delete(model, key)
		if got, found := window.Take(key); got != want || found != isThere {
			t.Fatalf("step %d: took %d, %v for the key %d", step, got, found, key)
		}
	}
	if got := slices.Collect(window.Values()); !slices.Equal(got, slices.Sorted(maps.Values(model))) {
		t.Errorf("it is left with %v", got)
	}
}
