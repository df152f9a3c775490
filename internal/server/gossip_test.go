package server

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"
)

func TestWhereAServerGossips(t *testing.T) {
	for _, c := range []struct {
		listen, bound, advertised string
		flags                     Gossip
		want                      string // the bound address, then the advertised host and port if not the defaults
	}{
		{":7400", "[::]:7400", "grid.example.org:7400", Gossip{}, "[::]:7401 :"},
		{"127.0.0.1:0", "127.0.0.1:4000", "127.0.0.1:4000", Gossip{}, "127.0.0.1:0 :"},
		{"127.0.0.2:7400", "127.0.0.2:7400", "127.0.0.1:4000", Gossip{}, "127.0.0.2:7401 127.0.0.2:"},
		{":7400", "[::]:7400", ":7400", Gossip{Port: 9, Advertise: "nat.example.org:99"}, "[::]:9 nat.example.org:99"},
		{":7400", "[::]:7400", ":7400", Gossip{Advertise: "nat.example.org"}, "[::]:7401 nat.example.org:"},
		{":7400", "[::]:7400", ":7400", Gossip{Advertise: "host:0"}, "has no valid port"},
		{":65535", "[::]:65535", ":65535", Gossip{}, "give --gossip-port"},
	} {
		own, err := gossipConfig(Config{Listen: c.listen, Gossip: &c.flags}, netip.MustParseAddrPort(c.bound), c.advertised)
		got := fmt.Sprintf("%v %s:%s", own.Bind, own.Host, own.Port)
		if err == nil && got != c.want || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %s, %v", c, got, err)
		}
	}
}
