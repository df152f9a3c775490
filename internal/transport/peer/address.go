package peer

import (
	"net"
	"net/netip"
	"slices"

	"github.com/javelin/javelin/internal/protocol/wire"
)

// MaxAddresses bounds a card's addresses, and so those that one Dial tries.
const MaxAddresses = 6

// offLimits look like ordinary addresses, but are no host's: clouds' metadata services, and ranges that
// stand for this machine or for some IPv4 address.
var offLimits = []netip.Prefix{
	netip.MustParsePrefix("100.100.100.200/32"),
	netip.MustParsePrefix("168.63.129.16/32"),
	netip.MustParsePrefix("192.0.0.0/24"),
	netip.MustParsePrefix("fd00:ec2::/32"),
	netip.MustParsePrefix("fd20:ce::254/128"),
	netip.MustParsePrefix("0.0.0.0/8"),
	netip.MustParsePrefix("::/96"),
	netip.MustParsePrefix("64:ff9b::/32"),
}

// allows reports whether a host in this mode may link with another machine at the address.
func (m Mode) allows(address netip.Addr) bool {
	isOffLimits := slices.ContainsFunc(offLimits, func(p netip.Prefix) bool { return p.Contains(address) })
	if isOffLimits || !address.IsGlobalUnicast() || address.Zone() != "" {
		return false
	}
	return m == Any || m == LAN && address.IsPrivate()
}

// isEverywhere reports whether a listener at the address takes calls on all the machine's.
func isEverywhere(address netip.Addr) bool { return !address.IsValid() || address.IsUnspecified() }

// parseAddresses keeps the first few that are an IP address and a port. It never looks up a name.
func parseAddresses(texts []string) (addresses []netip.AddrPort) {
	for _, text := range texts[:min(len(texts), MaxAddresses)] {
		parsed, err := netip.ParseAddrPort(text)
		if err == nil && parsed.Port() != 0 && parsed.Addr().Zone() == "" {
			addresses = append(addresses, netip.AddrPortFrom(parsed.Addr().Unmap(), parsed.Port()))
		}
	}
	return addresses
}

// addressOf returns the zero value for what is no TCP address.
func addressOf(end net.Addr) netip.AddrPort {
	parsed, _ := netip.ParseAddrPort(end.String())
	return netip.AddrPortFrom(parsed.Addr().Unmap(), parsed.Port())
}

// interfaceAddresses lists those of the machine's running interfaces, IPv4 first.
func interfaceAddresses() (addresses []netip.Addr) {
	interfaces, err := net.Interfaces()
	if err != nil {
		return addressesWithoutNetlink()
	}
	for _, one := range interfaces {
		if one.Flags&net.FlagRunning == 0 {
			continue
		}
		networks, _ := one.Addrs()
		for _, network := range networks {
			if prefix, err := netip.ParsePrefix(network.String()); err == nil {
				addresses = append(addresses, prefix.Addr().Unmap())
			}
		}
	}
	slices.SortStableFunc(addresses, func(a, b netip.Addr) int { return a.BitLen() - b.BitLen() })
	return addresses
}

// Vet is a broker's reading of the offer of a host that it sees at an address. It bounds the addresses, and works out
// the host's site. It returns nil if the host can't be called.
func Vet(offer *wire.PeerOffer, seen net.Addr) *wire.PeerOffer {
	if offer == nil {
		return nil
	}
	source := addressOf(seen).Addr()
	addresses := parseAddresses(offer.Addresses)
	outside := netip.AddrPortFrom(source, offer.OutsidePort)
	isPublic := Any.allows(source) && !source.IsPrivate()
	if isPublic && offer.OutsidePort != 0 && len(addresses) < MaxAddresses && !slices.Contains(addresses, outside) {
		addresses = append(addresses, outside)
	}
	if len(addresses) == 0 {
		return nil
	}
	vetted := &wire.PeerOffer{Site: siteOf(source)}
	for _, address := range addresses {
		vetted.Addresses = append(vetted.Addresses, address.String())
	}
	return vetted
}

// siteOf names the network from which a host reaches its broker. Hosts behind one router have the same.
// A guess that is too wide costs little, since hosts leave out the neighbours that they can't reach.
func siteOf(source netip.Addr) string {
	bits := 24
	switch {
	case source.Is6():
		bits = 56
	case source.IsPrivate():
		bits = 16
	}
	site, _ := source.Prefix(bits) // all that have no address are one site
	return site.String()
}
