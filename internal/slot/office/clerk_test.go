package office_test

import (
	"testing"

	"github.com/javelin/javelin/internal/protocol/mail"
	"github.com/javelin/javelin/internal/slot/office"
	"github.com/javelin/javelin/internal/slot/ranks"
)

func TestRanksThatNeverRestoreKeepNothingOfWhatTheyReceive(t *testing.T) {
	const bytes = 1 << 16
	for _, neverRestores := range []bool{false, true} {
		clerk := office.Clerk{NeverRestores: neverRestores}
		for _, order := range []mail.Order{
			{Open: &mail.Opening{Office: 1, Ranks: 1, Room: 1 << 20}},
			{Start: &ranks.Start{Token: 1, Size: 1}},
			{Generation: 1, Roster: &mail.Roster{Offices: []mail.Office{1}, Where: []mail.Office{1}}},
		} {
			clerk.Hear(office.OrderLetter(&order))
		}
		clerk.Call([]ranks.Call{{Token: 1, Kind: ranks.Message, Wait: true, Parts: [][]byte{make([]byte, bytes)}}})
		turn := clerk.Flush(0)
		if answer := turn.Letters[len(turn.Letters)-1].Answer; answer == nil || len(answer.Parts[0]) != bytes {
			t.Fatalf("the rank got %+v", turn.Letters)
		}
		if keeps := turn.Logs >= bytes; keeps == neverRestores {
			t.Errorf("with NeverRestores %v, the office keeps %d bytes", neverRestores, turn.Logs)
		}
	}
}
