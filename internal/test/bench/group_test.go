//go:build linux

package bench

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/javelin/javelin/internal/test/testnet"
)

func collectives(b *testing.B) string {
	return testnet.BuiltClient(b, "./internal/test/bench/collectives")
}

// addLinkedHosts adds two hosts that take direct links.
func addLinkedHosts(n *testnet.Network) *testnet.Network {
	for _, name := range []string{"a", "b"} {
		n.Host(name, "--runner", "native", "--peers", "any", "--peer-listen", "127.0.0.1")
	}
	return n
}

func BenchmarkCollectives(b *testing.B) {
	targets := map[string]float64{"barrier": 2.5, "allreduce_8B": 2.5, "bcast_1MiB": 4, "allreduce_1MiB": 4, "ring_lap_10B": 4, "ring_lap_100KiB": 4}
	for line := range strings.Lines(addLinkedHosts(oneBroker(b)).Client(collectives(b)).Output()) {
		name, took, _ := strings.Cut(line, " ")
		r := row{name: name + " on four ranks, µs", javelin: number(b, took)}
		r.peers[mpi] = peer(b, "mpi", "collectives", name+"_4ranks")
		r.atMost = targets[name] * value(r.peers[mpi])
		record(b, r)
	}
}

func BenchmarkByTheBroker(b *testing.B) {
	n := twoHosts(b)
	for _, name := range []string{"barrier", "bcast_1MiB", "allreduce_1MiB"} {
		_, took, _ := strings.Cut(n.Client(collectives(b), "-only", name, "-repeats", "100").Output(), " ")
		record(b, row{name: name + " with --peers off, µs", javelin: number(b, took)})
	}
}

// farBroker returns a network whose broker is a round trip away from all others.
func farBroker(b *testing.B, roundTrip time.Duration) *testnet.Network {
	n, relay := testnet.BNS(b), testnet.NewLongRelay(b, roundTrip)
	n.StartBroker("--listen", relay.Behind, "--advertise", relay.Address)
	return n
}

func BenchmarkSlowCollective(b *testing.B) {
	const roundTrip = 100 * time.Millisecond
	n := farBroker(b, roundTrip)
	for _, name := range []string{"a", "b", "c", "d"} {
		n.Host(name)
	}
	_, took, _ := strings.Cut(n.Client(collectives(b), "-only", "allreduce_8B", "-repeats", "3").Output(), " ")
	record(b, row{name: "allreduce_8B over a slow link, round trips", javelin: number(b, took) / float64(roundTrip.Microseconds()), atMost: 2})
}

// secondsOf returns the seconds from a process's start to its end.
func secondsOf(start func() *testnet.Process) float64 {
	began := time.Now()
	start().Output()
	return time.Since(began).Seconds()
}

// BenchmarkSolver times whole runs of heat, with 1,048 exchanges of edges and 53 calls of Allreduce, on hosts that have its guest.
func BenchmarkSolver(b *testing.B) {
	n, heat := addLinkedHosts(farBroker(b, 40*time.Millisecond)), testnet.BuiltClient(b, "./examples/heat")
	solve := func() float64 {
		return secondsOf(func() *testnet.Process {
			return n.Client(heat, "-size", "64", "-tolerance", "0", "-sweeps", "1048", "-o", os.DevNull)
		})
	}
	solve()
	record(b, row{name: "a solver with the broker 40 ms away, s", javelin: Median(3, solve), atMost: 3})
}

// BenchmarkHeat sets sweeps of a large plate against the same sweeps by two plain processes, each of half the plate, with no exchange.
func BenchmarkHeat(b *testing.B) {
	n, heat := addLinkedHosts(oneBroker(b)), testnet.BuiltClient(b, "./examples/heat")
	plain := filepath.Join(b.TempDir(), "plain")
	build := exec.Command("go", "test", "-c", "-o", plain, "./examples/heat")
	build.Dir = testnet.Root()
	if out, err := build.CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, out)
	}
	// What a short run takes is taken off each side, since the start and the picture aren't sweeps.
	const few, many = "20", "620"
	ours := func(sweeps string) float64 {
		return secondsOf(func() *testnet.Process {
			return n.Client(heat, "-size", "2000", "-tolerance", "0", "-sweeps", sweeps, "-o", os.DevNull)
		})
	}
	theirs := func(sweeps string) float64 {
		half := func() *testnet.Process {
			return testnet.Start(b, exec.Command(plain, "-test.run=-", "-test.bench=HalfAPlate", "-test.benchtime="+sweeps+"x"))
		}
		return secondsOf(func() *testnet.Process {
			other := half()
			half().Output()
			return other
		})
	}
	ours(few)
	share := Median(3, func() float64 { return (theirs(many) - theirs(few)) / (ours(many) - ours(few)) })
	record(b, row{name: "heat of 2,000 by 2,000: share of two plain processes' speed", javelin: share, atLeast: 0.9})
}

// BenchmarkRing times package segment's nodes. Neighbours share a host, so two of a lap's steps cross.
func BenchmarkRing(b *testing.B) {
	n, program := addLinkedHosts(oneBroker(b)), testnet.BuiltClient(b, "./examples/ring")
	lap := func(args string) float64 {
		return Median(5, func() float64 {
			took, err := time.ParseDuration(strings.TrimSuffix(strings.Fields(n.Client(program, strings.Fields(args)...).Output())[3], ","))
			if err != nil {
				b.Fatal(err)
			}
			return took.Seconds() * 1e6
		})
	}
	record(b, row{name: "a lap of four nodes with 10B, µs", javelin: lap("-nodes 4 -size 10 -laps 2000")})
	record(b, row{name: "a lap of four nodes with 100KiB, µs", javelin: lap("-nodes 4 -size 102400 -laps 400")})
	record(b, row{name: "a lap of 48 nodes with 10B, µs", javelin: lap("-nodes 48 -laps 100")})
}

func BenchmarkLocalSegments(b *testing.B) {
	n := twoHosts(b)
	program := testnet.BuiltClient(b, "./internal/test/bench/segments")
	record(b, row{name: "local code segments a second", javelin: Median(5, func() float64 { return number(b, n.Client(program).Output()) }), atLeast: 1e6})
}
