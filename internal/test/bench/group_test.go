//go:build linux

package bench

import (
	"strings"
	"testing"
	"time"

	"github.com/javelin/javelin/internal/test/testnet"
)

func collectives(b *testing.B) string {
	return testnet.BuiltClient(b, "./internal/test/bench/collectives")
}

func BenchmarkCollectives(b *testing.B) {
	for line := range strings.Lines(twoHosts(b).Client(collectives(b)).Output()) {
		name, took, _ := strings.Cut(line, " ")
		r := row{name: name + " on four ranks, µs", javelin: number(b, took)}
		factor := 10.0
		r.peers[mpi] = peer(b, "mpi", "collectives", name+"_4ranks")
		if strings.HasSuffix(name, "MiB") {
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

func BenchmarkRing(b *testing.B) {
	n, program := twoHosts(b), testnet.BuiltClient(b, "./examples/ring")
	lap := func(args string) float64 {
		return Median(5, func() float64 {
			took, err := time.ParseDuration(strings.TrimSuffix(strings.Fields(n.Client(program, strings.Fields(args)...).Output())[3], ","))
			if err != nil {
				b.Fatal(err)
			}
			return took.Seconds() * 1e6
		})
	}
	for _, c := range [][2]string{{"10B", "-size 10 -laps 2000"}, {"100KiB", "-size 102400 -laps 400"}} {
		r := row{name: "a lap of four nodes with " + c[0] + ", µs", javelin: lap("-nodes 4 " + c[1])}
		r.peers[mpi] = peer(b, "mpi", "collectives", "ring_lap_"+c[0]+"_4ranks")
		r.atMost = 8 * value(r.peers[mpi])
		record(b, r)
	}
	record(b, row{name: "a lap of 48 nodes with 10B, µs", javelin: lap("-nodes 48 -laps 100")})
}

func BenchmarkLocalSegments(b *testing.B) {
	n := twoHosts(b)
	program := testnet.BuiltClient(b, "./internal/test/bench/segments")
	record(b, row{name: "local code segments a second", javelin: Median(5, func() float64 { return number(b, n.Client(program).Output()) }), atLeast: 1e6})
}
