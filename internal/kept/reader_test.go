package kept

import (
	"fmt"
	"strings"
	"testing"

	"github.com/fxamacker/cbor/v2"

	"github.com/javelin/javelin/internal/protocol/wire"
)

func someNotes(count int) (notes []byte) {
	for position := range count {
		notes = (&Item{Position: position, Index: 10 + position, Key: Key{byte(position + 1)}}).Append(notes)
	}
	return notes
}

func TestAReaderPairsEachPositionWithItsFirstOutcome(t *testing.T) {
	var heard []string
	reader := Reader{Grade: Unchecked, OnResult: func(r Result) { heard = append(heard, fmt.Sprintf("%d %d %d", r.Key[0], r.Grade, r.Value)) }}
	for _, d := range []wire.Delivery{
		{Notes: someNotes(4)},
		{Outputs: []byte{2, 7, 0, 0xff, 8}, Withdrawn: []byte{1}},
		{Outputs: []byte{2, 9, 1, 9, 5, 9}}, // a repeat, one that is withdrawn, and one that was never sent
	} {
		if err := reader.Read(&d); err != nil {
			t.Fatal(err)
		}
	}
	if got := strings.Join(heard, ", "); got != "3 2 [7], 1 1 [8]" {
		t.Error(got)
	}
	if left := reader.Unfinished(); len(left) != 1 || left[0].Index != 13 {
		t.Errorf("%+v are left", left)
	}
}

func TestALabelKeepsALargeItemsSmallFields(t *testing.T) {
	item, _ := cbor.Marshal(map[string]string{"Name": "a.txt", "Text": strings.Repeat("x", 5000)})
	var label map[string]string
	if err := cbor.Unmarshal(Label(item), &label); err != nil || label["Name"] != "a.txt" || label["Text"] != "(5003 bytes)" {
		t.Errorf("got %v, %v", label, err)
	}
}

func FuzzReader(f *testing.F) {
	f.Add(someNotes(3), []byte{2, 7}, []byte{}, []byte{1})
	f.Add((&Result{Value: []byte{1}}).Append(nil), []byte{}, []byte{0xa0}, []byte{0x80})
	f.Add((&Item{Position: 1 << 60}).Append(someNotes(1)), []byte{}, []byte{}, []byte{})
	f.Add((&Use{Index: 3}).Append(nil), []byte{}, []byte{}, []byte{})
	f.Fuzz(func(t *testing.T, notes, outputs, failures, withdrawn []byte) {
		results := 0
		reader := Reader{OnResult: func(Result) { results++ }}
		_ = reader.Read(&wire.Delivery{Notes: notes, Outputs: outputs, Failures: failures, Withdrawn: withdrawn})
		_ = ReadUses(notes, func(Use) { results++ })
		if entries := results + len(reader.Unfinished()); entries*len(Key{}) > len(notes) {
			t.Errorf("%d entries in %d bytes", entries, len(notes))
		}
	})
}
