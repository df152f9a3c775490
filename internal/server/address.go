package server

import (
	"errors"
	"fmt"
	"net"
	"regexp"
	"strconv"
	"strings"
)

// advertised completes the operator's choice, which may lack a port or be empty.
func advertised(config Config, bound *net.TCPAddr) (string, error) {
	host, port := splitAddress(config.Advertise, strconv.Itoa(bound.Port))
	if err := checkAddress(host, port); err != nil {
		return "", fmt.Errorf("--advertise %q %w; give the name or address at which members reach this machine, such as grid.example.org:%d",
			config.Advertise, err, bound.Port)
	}
	switch {
	case host != "":
	case !bound.IP.IsUnspecified():
		host = bound.IP.String()
	case config.BNS:
		addresses, _ := net.InterfaceAddrs() // with none, loopback is all that is known
		host = guessAddress(addresses)
	}
	// A lone broker's host may stay empty: the BNS fills in the address that it sees.
	return net.JoinHostPort(host, port), nil
}

// splitAddress reads HOST:PORT or a bare HOST. A bare IPv6 address may have its brackets or not.
func splitAddress(address, usualPort string) (host, port string) {
	host, port, err := net.SplitHostPort(address)
	if err == nil {
		return host, port
	}
	if strings.HasPrefix(address, "[") && strings.HasSuffix(address, "]") {
		return address[1 : len(address)-1], usualPort
	}
	return address, usualPort
}

func checkAddress(host, port string) error {
	if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
		return errors.New("has no valid port")
	}
	if ip := net.ParseIP(host); ip.IsUnspecified() || ip == nil && !hostName.MatchString(host) {
		return errors.New("is no address that can be dialed")
	}
	return nil
}

var hostName = regexp.MustCompile(`^[A-Za-z0-9._-]{0,253}$`)

// guessAddress picks the address that others on the local network would use: IPv4 if the machine has it, and else IPv6.
func guessAddress(addresses []net.Addr) string {
	var firstIPv6 net.IP
	for _, address := range addresses {
		network, ok := address.(*net.IPNet)
		switch {
		case !ok || !network.IP.IsGlobalUnicast():
		case network.IP.To4() != nil:
			return network.IP.String()
		case firstIPv6 == nil:
			firstIPv6 = network.IP
		}
	}
	if firstIPv6 != nil {
		return firstIPv6.String()
	}
	return "127.0.0.1"
}
