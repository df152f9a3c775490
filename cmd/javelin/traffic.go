package main

import (
	"fmt"

	"github.com/javelin/javelin/host"
	"github.com/javelin/javelin/internal/protocol/plain"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/ui/quantity"
)

func byteCount(n uint64) string { return quantity.Bytes(int64(n)) }

// printTraffic prints nothing until there has been some.
func printTraffic(t wire.Traffic) {
	if t == (wire.Traffic{}) {
		return
	}
	rows := [][]string{
		{"data", byteCount(t.DataDirect), byteCount(t.DataByBroker)},
		{"ranks' messages", byteCount(t.RanksDirect), byteCount(t.RanksByBroker)},
	}
	fmt.Println()
	table(rows, "", "TRAFFIC\tDIRECT\tBY THE BROKER", func(row []string) []string { return row })
}

func printNetworkTraffic(brokers []wire.BrokerStatus) {
	var all wire.Traffic
	for _, b := range brokers {
		all.Add(b.Traffic)
	}
	printTraffic(all)
}

func printPeers(s host.Status) {
	if s.PeerAddress != "" {
		fmt.Printf("it links directly with other hosts (--peers %s) at %s, and has sent them %s\n",
			plain.Line(string(s.Peers), 8), plain.Line(s.PeerAddress, 80), byteCount(s.Traffic.Uploaded))
	}
}
