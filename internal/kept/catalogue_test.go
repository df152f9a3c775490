package kept

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

func number(n int) []byte { return fmt.Append(nil, n) }

// plainFile hides that a file is in memory, so that it is used as one on a disk is.
type plainFile struct{ File }

func newPlainFile() (File, error) { return plainFile{&memoryFile{}}, nil }

func TestTheIndexAgreesWithAMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	// Keys that start alike make long runs of neighbours, some of them past the last row.
	for _, first := range []byte{0x00, 0x80, 0xff} {
		rows := newIndex(newPlainFile, firstBits+1)
		model := map[Key]uint32{}
		for range 20_000 {
			key := Key{byte(random.Uint32()), byte(random.UintN(40)), 15: 1}
			if random.IntN(4) == 0 {
				key[0] = first
				key[2] = byte(random.UintN(40))
			}
			model[key]++
			err := rows.update(key, func(r row) row {
				r.claims++
				return r
			})
			if err != nil {
				t.Fatal(err)
			}
		}
		for key, claims := range model {
			if found, err := rows.find(key); found.claims != claims || err != nil {
				t.Fatalf("key %x has %d claims, and not %d: %v", key, found.claims, claims, err)
			}
		}
		if rows.count != len(model) || rows.older.bits < firstBits+3 {
			t.Errorf("%d keys in %d bits, of %d", rows.count, rows.older.bits, len(model))
		}
	}
}

func TestALaterRunFindsEachResultInAnyOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	valueOf := func(n int) []byte { return bytes.Repeat(number(n), 1+n*n%(n%100*n%7*1000+9)) }
	const count = 4000
	first, later := NewCatalogue("scope", newPlainFile), NewCatalogue("scope", newPlainFile)
	for n := range count {
		key, _ := first.Claim(number(n))
		first.Log(Result{Key: key, Grade: Unchecked, Value: valueOf(n)})
	}
	reader := Reader{OnResult: later.Keep}
	for from := int64(0); from < first.End(); {
		var notes []byte
		notes, _, from = first.Export(from, first.End(), 100_000)
		if err := reader.readNotes(notes); err != nil {
			t.Fatal(err)
		}
	}
	if later.spool.file == nil {
		t.Fatal("the results never left the memory")
	}
	for _, n := range random.Perm(count + 100) {
		_, place := later.Claim(number(n))
		if later.Serves(place, Unchecked) != (n < count) {
			t.Fatalf("item %d is at %+v", n, place)
		}
		if n < count {
			if result, _ := later.Load(place); !bytes.Equal(result.Value, valueOf(n)) {
				t.Fatalf("item %d has another's result", n)
			}
		}
	}
}

// Brokers store keys, so these can never change.
func TestKeysDependOnTheScopeTheItemAndItsRepeats(t *testing.T) {
	c := NewCatalogue("scope", InMemory)
	first, _ := c.Claim([]byte("a"))
	repeat, _ := c.Claim([]byte("a"))
	elsewhere, _ := NewCatalogue("other", InMemory).Claim([]byte("a"))
	const want = "516fd788cd087a1f56966d6a3cafcfd5 aee12613a06a2ea115a2336563b7ff14 bb23fd9f6ca67a6f9b7bcc1eb0c9c6d8"
	if got := fmt.Sprintf("%x %x %x", first, repeat, elsewhere); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAResultServesOnlyRunsThatAskForNoMore(t *testing.T) {
	const quorumOfTwo = SpotChecked + 1
	c := NewCatalogue("scope", InMemory)
	key, _ := c.Claim(nil)
	served := func() []Grade {
		return slices.DeleteFunc([]Grade{Unchecked, SpotChecked, quorumOfTwo}, func(asked Grade) bool { return !c.Serves(c.Find(key), asked) })
	}
	for _, step := range []struct {
		do     func()
		serves int
	}{
		{func() {}, 0},
		{func() { c.Keep(Result{Key: key, Grade: CutShort}) }, 0},
		{func() { c.Keep(Result{Key: key, Grade: SpotChecked}) }, 2},
		{func() { c.Keep(Result{Key: key, Grade: Unchecked}) }, 2},
		{c.Doubt, 1},
		{func() { c.Keep(Result{Key: key, Grade: quorumOfTwo}) }, 3},
	} {
		step.do()
		if got := served(); len(got) != step.serves {
			t.Fatalf("it serves %v, and not %d grades", got, step.serves)
		}
	}
}

func TestResultsThatAreTiedToTheirHomeStayThere(t *testing.T) {
	c := NewCatalogue("scope", InMemory)
	free := Result{Key: Key{1}, Grade: Unchecked, Value: []byte("free")}
	c.Keep(free)
	c.Keep(Result{Key: Key{2}, Grade: Unchecked, Tied: true, Value: []byte("a handle")})
	if notes, _, _ := c.Export(0, c.End(), 1000); !bytes.Equal(notes, free.Append(nil)) {
		t.Errorf("got %q", notes)
	}
}

func TestAFullDiskIsReportedAndGivesNoResult(t *testing.T) {
	full := errors.New("no space left")
	c := NewCatalogue("scope", func() (File, error) { return nil, full })
	c.Keep(Result{Key: Key{1}, Grade: Unchecked, Value: make([]byte, spoolBuffer)})
	if !errors.Is(c.Err(), full) || c.Serves(c.Find(Key{1}), Unchecked) {
		t.Errorf("got %v", c.Err())
	}
}
