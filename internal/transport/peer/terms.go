package peer

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"
)

// Mode says with whom a host links. The zero value is the same as Off.
type Mode string

// The volunteer's choices.
const (
	Off Mode = "off"
	LAN Mode = "lan"
	Any Mode = "any"
)

// Check refuses a word that is none of those.
func (m Mode) Check() error {
	if m != Off && !m.IsOn() {
		return fmt.Errorf("give off, lan for hosts at private addresses, or any, and not %q", string(m))
	}
	return nil
}

// IsOn reports whether the mode allows some links.
func (m Mode) IsOn() bool { return m == LAN || m == Any }

// The bounds of a cap on uploads, in bytes a second.
const (
	MinUpload = 64 << 10
	MaxUpload = 1 << 40
)

// Terms are the volunteer's choices about direct links.
type Terms struct {
	Mode Mode
	// Listen is where to take links. With no address that is all the machine's, and with port 0 any free one.
	Listen netip.AddrPort
	// Upload, unless zero, caps what all links together send, in bytes a second.
	Upload int64
}

// ParseListen reads an IP address, a port, or both.
func ParseListen(text string) (netip.AddrPort, error) {
	if address, err := netip.ParseAddr(text); err == nil {
		return netip.AddrPortFrom(address.Unmap(), 0), nil
	}
	if !strings.Contains(text, ":") {
		text = ":" + text
	}
	if strings.LastIndex(text, ":") == 0 {
		text = "0.0.0.0" + text
	}
	listen, err := netip.ParseAddrPort(text)
	if err != nil {
		return listen, errors.New("give a port, one of this machine's IP addresses, or both, such as :7401 or 192.168.1.5:7401")
	}
	return netip.AddrPortFrom(listen.Addr().Unmap(), listen.Port()), nil
}

// Check refuses terms under which no host could call this one.
func (t Terms) Check() error {
	address := t.Listen.Addr()
	switch {
	case !t.Mode.IsOn() || isEverywhere(address) || address.IsLoopback():
		return nil
	case !Any.allows(address):
		return fmt.Errorf("no host calls an address like %s; give --peer-listen another of this machine's, or only a port", address)
	case !t.Mode.allows(address):
		return fmt.Errorf("%s is a public address, which --peers lan doesn't use; give --peer-listen a private one, or choose --peers any", address)
	}
	return nil
}
