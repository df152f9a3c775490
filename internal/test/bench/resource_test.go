//go:build linux

package bench

import (
	"strings"
	"testing"
	"time"

	"github.com/javelin/javelin/internal/test/testnet"
)

// BenchmarkKMeans counts bytes as hosts receive them, so a chunk that came twice would show.
func BenchmarkKMeans(b *testing.B) {
	n := oneBroker(b)
	program := testnet.BuiltClient(b, "./examples/kmeans")
	hosts := []*testnet.Process{n.Host("a"), n.Host("b")}
	client := n.Client(program, "-points", "15625000", "-iterations", "50", "-tolerance", "0") // of 64 bytes
	for client.Running() {
		time.Sleep(time.Second)
	}
	client.Output()
	took, err := time.ParseDuration(client.Await(`50 jobs, \S+ pieces in (\S+)`)[1])
	if err != nil {
		b.Fatal(err)
	}
	var fetches, stored float64
	for _, h := range hosts {
		// The cache has room for all, and has each chunk once.
		fetches += h.Metric("javelin_host_data_fetched_bytes_total")
		stored += h.Metric("javelin_host_data_bytes")
	}
	record(b, row{name: "k-means, 50 passes over 1 GB: bytes sent to hosts for each that they keep", javelin: fetches / stored, atMost: 1})
	record(b, row{name: "k-means: GB sent to two hosts", javelin: fetches / 1e9})
	record(b, row{name: "k-means: the broker's peak, MiB", javelin: mebibytes(b, n.Broker.Pid(), "VmHWM"), atMost: 200})
	record(b, row{name: "k-means: seconds a pass", javelin: took.Seconds() / 50})
}

func share(b *testing.B, n *testnet.Network, args string) (seconds float64) {
	b.Helper()
	program := testnet.BuiltClient(b, "./internal/e2e/testdata/probe")
	began := time.Now()
	n.Client(program, strings.Fields("-mode share "+args)...).Output()
	return time.Since(began).Seconds()
}

// BenchmarkResources has leaves lock, check and replace each of 2,000 values of 1 MB, which the client then checks.
func BenchmarkResources(b *testing.B) {
	n := twoHosts(b)
	share(b, n, "-act count")
	record(b, row{name: "turns a second at one lock", javelin: 5000 / share(b, n, "-act count -n 5000")})
	record(b, row{name: "2 GB of resources: seconds to send, change and read back", javelin: share(b, n, "-act swap -n 2000 -pad 1000000")})
	record(b, row{name: "2 GB of resources: the broker's peak with a 256 MiB budget, MiB", javelin: mebibytes(b, n.Broker.Pid(), "VmHWM")})
}
