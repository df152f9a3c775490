//go:build !linux

package peer

import "net/netip"

// addressesWithoutNetlink has nothing to add, since only Linux has netlink.
func addressesWithoutNetlink() []netip.Addr { return nil }
