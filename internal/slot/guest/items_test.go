package guest

import (
	"fmt"
	"testing"

	"github.com/javelin/javelin/internal/protocol/lease"
)

// itemsLeft lists a tree's runs of items, each with its first position. Small numbers encode as themselves.
func itemsLeft(tree []lease.Node) (runs string, count int) {
	for _, node := range tree {
		if node.State == lease.Given {
			head, items, _ := readItems(node.Data)
			runs += fmt.Sprintf("%d %d", head.Index, items)
			count += ItemsOf(node.Data).Count
		}
	}
	return runs, count
}

func TestItemsKeepTheirPositionsWhenOthersAreTakenOut(t *testing.T) {
	piece := Bundle([]byte{0, 1, 2, 3}, 4, 10)
	for unwanted, want := range map[int]string{0b0001: "11 [1 2 3]", 0b0110: "10 [0]13 [3]", 0b1000: "10 [0 1 2]", 0b1111: ""} {
		tree, dropped, err := Without(piece, func(position int) bool { return unwanted>>(position-10)&1 == 1 })
		if runs, count := itemsLeft(tree); runs != want || count+len(dropped) != 4 || err != nil {
			t.Errorf("%04b: got %s without %v, %v", unwanted, runs, dropped, err)
		}
	}
}

func FuzzWithout(f *testing.F) {
	f.Add(Bundle([]byte{0, 1, 0x81, 2}, 3, 7))
	f.Fuzz(func(t *testing.T, piece []byte) {
		tree, dropped, err := Without(piece, func(position int) bool { return position%3 == 2 })
		if _, count := itemsLeft(tree); err == nil && count+len(dropped) != ItemsOf(piece).Count {
			t.Errorf("%d are left and %d dropped, of %+v", count, len(dropped), ItemsOf(piece))
		}
	})
}
