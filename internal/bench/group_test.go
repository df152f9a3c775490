//go:build linux

package bench

import (
	"strings"
	"testing"
	"time"

	"github.com/javelin/javelin/internal/testnet"
)

func collectives(b *testing.B) string { return testnet.BuiltClient(b, "./internal/bench/collectives") }

func BenchmarkCollectives(b *testing.B) {
	for line := range strings.Lines(twoHosts(b).Client(collectives(b)).Output()) {
		name, took, _ := strings.Cut(line, " ")
		r, factor := row{name: name + " on four ranks, µs", javelin: number(b, took)}, 10.0
		if r.peers[mpi] = peer(b, "mpi", "collectives", name+"_4ranks"); strings.HasSuffix(name, "MiB") {
			factor = 5
		}
		r.atMost = factor * value(r.peers[mpi])
		record(b, r)
	}
}

func BenchmarkSlowCollective(b *testing.B) {
	const roundTrip = 100 * time.Millisecond
	n, relay := testnet.BNS(b), testnet.NewLongRelay(b, roundTrip)
	n.StartBroker("--listen", relay.Behind, "--advertise", relay.Address)
	for _, name := range []string{"a", "b", "c", "d"} {
		n.Host(name)
	}
	_, took, _ := strings.Cut(n.Client(collectives(b), "-only", "allreduce_8B", "-repeats", "3").Output(), " ")
	record(b, row{name: "allreduce_8B over a slow link, round trips", javelin: number(b, took) / float64(roundTrip.Microseconds()), atMost: 2})
}
