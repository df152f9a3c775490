package members

import (
	"os"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/javelin/javelin/internal/transport/identity"
)

func TestRulesMergeInAnyOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var changes []Rules
		for i := range rapid.IntRange(1, 12).Draw(t, "changes") {
			name, flag := rapid.SampledFrom([]string{"a", "b"}).Draw(t, "name"), rapid.Bool()
			changes = append(changes, Rules{
				Invites:  Invites{{Name: name, Generation: rapid.IntRange(0, 2).Draw(t, "generation"), Withdrawn: flag.Draw(t, "withdrawn"), Changed: int64(i)}},
				Verdicts: Verdicts{{Member: name, Ban: flag.Draw(t, "ban"), Lifted: flag.Draw(t, "lifted"), At: int64(i)}},
			})
		}
		var a, b Rules
		for i, other := range rapid.Permutation(changes).Draw(t, "order") {
			a = merged(a, changes[i])
			b = merged(merged(b, other), other)
		}
		if !reflect.DeepEqual(a, b) {
			t.Fatalf("%+v and %+v", a, b)
		}
	})
}

func TestABrokersVerdictCantLiftOrImposeAnOperators(t *testing.T) {
	list := Verdicts{}.With(Verdict{Member: "revoked", At: 1}, Verdict{Member: "revoked", Ban: true, Lifted: true, At: 2}, Verdict{Member: "client", Ban: true, At: 3})
	if list.Check(identity.Peer{ID: "revoked", Role: identity.Host}) == nil || list.Check(identity.Peer{ID: "client", Role: identity.Client}) != nil {
		t.Errorf("got %+v", list)
	}
}

func TestTheRollOutlastsAWriteThatWasCutShort(t *testing.T) {
	dir := t.TempDir()
	add := func(ids ...string) *Roll {
		r, err := ReadRoll(dir)
		for i := 0; err == nil && i < len(ids); i++ {
			err = r.Add(true, Entry{ID: ids[i]})
		}
		if err != nil {
			t.Fatal(err)
		}
		return r
	}
	r := add("a", "a", "cut")
	if err := os.Truncate(r.path, r.size-5); err != nil {
		t.Fatal(err)
	}
	if !add("b").Has(Entry{ID: "b", Generation: 1}) {
		t.Error("a member would use up the rotated invite too")
	}
	if got := add(); !slices.Equal(got.Entries, []Entry{{ID: "a"}, {ID: "b"}}) || got.Uses(Terms{}) != 2 {
		t.Errorf("got %+v", got.Entries)
	}
}
