package peer

import (
	"slices"
	"testing"
)

func TestAddressesAreFoundWithoutNetlink(t *testing.T) {
	found, all := addressesWithoutNetlink(), interfaceAddresses()
	if len(found) == 0 {
		t.Fatal("it found not even loopback")
	}
	for _, address := range found {
		if !slices.Contains(all, address) {
			t.Errorf("%s is not among %v", address, all)
		}
	}
}
