//go:build linux

package bench

import (
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/javelin/javelin/internal/test/testnet"
)

var siteBytes = flag.Int64("site.bytes", 1e9, "the size of BenchmarkSite's input, of which the disk must hold 18 copies")

// BenchmarkSite has 16 hosts of one site each read all of one input, at the same time.
func BenchmarkSite(b *testing.B) {
	const siteHosts = 16
	n := oneBroker(b)
	var hosts []*testnet.Process
	for i := range siteHosts {
		hosts = append(hosts, n.Host(fmt.Sprint("h", i), "--peers", "lan", "--peer-listen", "127.0.0.1"))
	}
	// Each leaf sleeps first, so that every host has taken one before any is done.
	share(b, n, fmt.Sprintf("-act scan -sleep 2s -n %d -arg %s", siteHosts, noiseFile(b, *siteBytes)))

	size := float64(*siteBytes)
	var peak float64
	for i, h := range hosts {
		if received := h.Metric("javelin_host_traffic_bytes_total"); received < size {
			b.Fatalf("host %d received only %v bytes, and so didn't read the input", i, received)
		}
		peak = max(peak, mebibytes(b, h.Pid(), "VmHWM"))
	}
	sent := n.Broker.Metric(`javelin_broker_traffic_bytes_total{kind="data",route="broker"}`)
	record(b, row{name: fmt.Sprintf("16 hosts of one site read %.3g GB: copies that the broker sends", size/1e9), javelin: sent / size, atMost: 2})
	record(b, row{name: "16 hosts of one site: a host's peak, MiB", javelin: peak})
}

// noiseFile writes one in which no chunk repeats.
func noiseFile(b *testing.B, size int64) (path string) {
	b.Helper()
	path = filepath.Join(b.TempDir(), "input")
	file, err := os.Create(path)
	if err != nil {
		b.Fatal(err)
	}
	defer file.Close()
	if _, err := io.CopyN(file, rand.NewChaCha8([32]byte{}), size); err != nil {
		b.Fatal(err)
	}
	return path
}
