//go:build linux

package bench

import (
	"math"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
)

var peerNames = [...]string{"mpi", "ray", "dask"}

// phases holds what each peer's phases have printed, by figure.
var phases = map[string]map[string]string{}

// peer returns a peer's figure, running its phase the first time. It is empty if the peers aren't installed.
func peer(b *testing.B, name, phase, figure string) string {
	b.Helper()
	if os.Getenv("PEERS") == "" || name == "mpi" && phase == "frozen" {
		return ""
	}
	if key := name + " " + phase; phases[key] == nil {
		var stderr strings.Builder
		cmd := exec.Command("peers/run.sh", name, phase)
		cmd.Stderr = &stderr
		out, err := cmd.Output()
		if err != nil {
			b.Fatalf("%s: %v\n%s", key, err, &stderr)
		}
		phases[key] = map[string]string{}
		for line := range strings.Lines(string(out)) {
			if fields := strings.Split(line, "\t"); len(fields) == 4 {
				phases[key][fields[1]] = fields[2]
			}
		}
	}
	return phases[name+" "+phase][figure]
}

// beside returns a figure of all the peers.
func beside(b *testing.B, phase, figure string) (all [len(peerNames)]string) {
	b.Helper()
	for i, name := range peerNames {
		all[i] = peer(b, name, phase, figure)
	}
	return all
}

// The places of the peers that targets name.
const mpi, ray = 0, 1

// value is NaN for a figure that wasn't measured.
func value(figure string) float64 {
	if v, err := strconv.ParseFloat(figure, 64); err == nil {
		return v
	}
	return math.NaN()
}
