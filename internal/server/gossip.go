package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"net/netip"
	"path/filepath"
	"strconv"

	"github.com/javelin/javelin/internal/cluster/gossip"
)

// Gossip is the operator's choices for gossip. Its zero value gives the defaults.
type Gossip struct {
	Port      uint16
	Advertise string
}

func listenForGossip(ctx context.Context, config Config, bound *net.TCPAddr, address string) (*gossip.Node, error) {
	own, err := gossipConfig(config, bound.AddrPort(), address)
	if err != nil {
		return nil, err
	}
	return gossip.Listen(ctx, own)
}

func gossipConfig(config Config, bound netip.AddrPort, address string) (gossip.Config, error) {
	port := config.Gossip.Port
	_, asked, _ := net.SplitHostPort(config.Listen)
	anyPort := asked == "" || asked == "0"
	if port == 0 && !anyPort {
		if bound.Port() == math.MaxUint16 {
			return gossip.Config{}, errors.New("there is no port above that of --listen; give --gossip-port a free one")
		}
		port = bound.Port() + 1
	}
	name := "broker-gossip.json"
	if config.BNS {
		name = "bns-gossip.json"
	}
	own := gossip.Config{Bind: netip.AddrPortFrom(bound.Addr().Unmap(), port), File: filepath.Join(config.Dir, name), Log: config.Log}
	_, advertisedPort, _ := net.SplitHostPort(address)
	switch choice := config.Gossip.Advertise; {
	case choice != "":
		host, port := splitAddress(choice, "")
		if err := checkAddress(host, cmp.Or(port, "1")); err != nil {
			return own, fmt.Errorf("--gossip-advertise %q %w; give the HOST or HOST:PORT at which other servers reach the gossip port", choice, err)
		}
		own.Host, own.Port = host, port
	case advertisedPort != strconv.Itoa(int(bound.Port())) && !bound.Addr().IsUnspecified():
		// Something forwards the advertised port, and nothing says that it forwards gossip's too.
		own.Host = own.Bind.Addr().String()
	}
	return own, nil
}
