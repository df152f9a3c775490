//go:build linux

package bench

import (
	"bufio"
	"context"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/javelin/javelin/internal/slot/guestbuild"
	"github.com/javelin/javelin/internal/test/testnet"
)

// BenchmarkSpeed takes each figure right after that of the peer which sets its target, since a shared machine's speed drifts.
func BenchmarkSpeed(b *testing.B) {
	n := twoHosts(b)
	rate := func(call string, leaves int) float64 {
		return float64(leaves) / farm(b, n, "-call %s -leaves %d -times 5", call, leaves)
	}
	tasks := value(peer(b, "mpi", "speed", "empty_tasks"))
	metg := value(peer(b, "mpi", "speed", "metg50"))
	each, items := rate("Each", 5e6), rate("Map", 1e6)
	joined := farm(b, n, "-measure metg")
	streamed := farm(b, n, "-measure metg -call Each")
	rayTrip := value(peer(b, "ray", "speed", "round_trip_median"))
	trip := farm(b, n, "-call Map -times 5000")

	record(b, row{name: "METG by Run, µs", javelin: joined * 1e6, peers: beside(b, "speed", "metg50"), atMost: metg / 30})
	record(b, row{name: "METG by Each, µs", javelin: streamed * 1e6, peers: beside(b, "speed", "metg50")})
	record(b, row{name: "empty leaves a second, Each", javelin: each, peers: beside(b, "speed", "empty_tasks"), atLeast: 10 * tasks})
	record(b, row{name: "items a second, Map of a million", javelin: items, peers: beside(b, "speed", "empty_tasks"), atLeast: 4 * tasks})
	record(b, row{name: "round trip of one item, µs", javelin: trip * 1e6, peers: beside(b, "speed", "round_trip_median"), atMost: rayTrip / 2})
}

// firstLine returns the median time from a command's start to its first line of output.
func firstLine(b *testing.B, command ...string) float64 {
	b.Helper()
	once := func() float64 {
		cmd := exec.Command(command[0], command[1:]...)
		cmd.Dir = testnet.Root()
		cmd.Env = append(os.Environ(), "JAVELIN_INVITE=")
		out, err := cmd.StdoutPipe()
		began := time.Now()
		if err != nil || cmd.Start() != nil {
			b.Fatal("can't start", command)
		}
		printed, took := bufio.NewScanner(out).Scan(), time.Since(began)
		if err := cmd.Wait(); err != nil || !printed {
			b.Fatal(command, "failed:", err)
		}
		return took.Seconds()
	}
	once() // fills the caches
	return Median(5, once)
}

func BenchmarkStart(b *testing.B) {
	peers := beside(b, "cold", "cold_start")
	record(b, row{name: "start to first result, built client, s", javelin: firstLine(b, farmProgram(b)), peers: peers, atMost: value(peers[mpi])})
	record(b, row{name: "start to first result, go run, s", javelin: firstLine(b, "go", "run", "./examples/nqueens", "-n", "4"), peers: peers, atMost: value(peers[ray]) / 2})
}

func BenchmarkWasmGuest(b *testing.B) {
	largest := 0
	for _, example := range []string{"aquarium", "cubes", "heat", "kmeans", "mersenne", "nqueens", "optimise", "raytrace", "ring", "sweep", "tsp", "uts"} {
		builder := guestbuild.Builder{Source: guestbuild.Source{Dir: testnet.Root(), Targets: []string{"./examples/" + example}}}
		program, err := builder.Build(context.Background(), "wasip1/wasm")
		if err != nil {
			b.Fatal(err)
		}
		largest = max(largest, len(program))
	}
	record(b, row{name: "the examples' largest wasm guest, MB", javelin: float64(largest) / 1e6, atMost: 5})
}
