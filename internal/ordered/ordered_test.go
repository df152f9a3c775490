package ordered

import (
	"math/rand/v2"
	"testing"
)

func TestAMapAgreesWithGosOwn(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var got Map[int, int]
	want := map[int]int{}
	for step := range 5000 {
		key := random.IntN(20)
		if random.IntN(2) == 0 {
			got.Put(key, step)
			want[key] = step
		} else {
			got.Delete(key)
			delete(want, key)
		}
		_, isThere := want[key]
		if got.Len() != len(want) || got.Has(key) != isThere || got.Get(key) != want[key] {
			t.Fatalf("after step %d, on key %d: %v, not %v", step, key, got, want)
		}
		for i, listed := range got.Keys() {
			if got.Values()[i] != want[listed] {
				t.Fatalf("after step %d, key %d has the wrong value", step, listed)
			}
		}
	}
}
