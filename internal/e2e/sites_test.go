//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/test/testnet"
)

const hostsPerSite = 3

// twoSites is a server, with the researcher on its machine, and two sites of hosts that take direct links.
type twoSites struct {
	t       *testing.T
	machine *testnet.Machine
	server  *testnet.Process
	invite  string
	hosts   map[string][]*member // by site
}

func newTwoSites(t *testing.T) *twoSites {
	lab := testnet.NewLab(t)
	javelin := testnet.GoBuild(t, "./cmd/javelin")
	dir := t.TempDir()
	s := &twoSites{t: t, machine: lab.Machine(true), hosts: map[string][]*member{}}
	s.server = s.machine.Start(javelin, "up", "--dir", dir, "--listen", s.machine.IP+":7400", "--web", "127.0.0.1:0")
	s.server.Await("broker registered")
	s.invite = testnet.Javelin(t, "invite", "--dir", dir, "client").Output()
	hostInvite := testnet.Javelin(t, "invite", "--dir", dir, "host").Output()
	for name, outside := range map[string]string{"east": "198.51.100.1", "west": "203.0.113.1"} {
		site := lab.Site(outside, s.machine)
		for range hostsPerSite {
			m := &member{machine: site.Machine()}
			// With one port for all, a card from the other site leads to a wrong host of this one.
			args := slices.Concat(testnet.Unhindered(), []string{
				"--dir", t.TempDir(), "--invite", hostInvite, "--name", name, "--slots", "1", "--peers", "any", "--peer-listen", ":7420",
			})
			m.start = func() *testnet.Process { return m.machine.Start(javelin, append([]string{"host"}, args...)...) }
			m.Process = m.start()
			s.hosts[name] = append(s.hosts[name], m)
		}
	}
	s.mend()
	return s
}

// strike cuts a link in one direction at one site, and in both at the other, and kills each site's third host.
func (s *twoSites) strike() {
	east, west := s.hosts["east"], s.hosts["west"]
	east[0].machine.Deafen(east[1].machine)
	west[0].machine.Deafen(west[1].machine)
	west[1].machine.Deafen(west[0].machine)
	east[2].Kill()
	west[2].Kill()
}

// mend returns once all hosts are connected, and can reach their neighbours.
func (s *twoSites) mend() {
	for _, m := range slices.Concat(s.hosts["east"], s.hosts["west"]) {
		m.machine.Heal()
		if !m.Running() {
			m.Process = m.start()
		}
		m.Await("lending slots")
	}
}

func (s *twoSites) run(program, args string) *testnet.Process {
	return s.machine.Start(program, strings.Fields("-invite "+s.invite+" "+args)...)
}

func (s *twoSites) count(what string) float64 {
	return s.machine.Metric(s.server, "javelin_broker_"+what)
}

func (s *twoSites) status(flags ...string) string {
	return s.machine.Start(testnet.GoBuild(s.t, "./cmd/javelin"), append([]string{"status", "--invite", s.invite}, flags...)...).Output()
}

// awaitTraffic waits until the status shows, for each site, traffic of which is holds.
func (s *twoSites) awaitTraffic(what string, is func(wire.Traffic) bool) {
	s.t.Helper()
	testnet.Until(s.t, what, func() bool {
		var status wire.Status
		if err := json.Unmarshal([]byte(s.status("--json")), &status); err != nil {
			s.t.Fatal(err)
		}
		var east, west wire.Traffic
		for _, h := range status.Hosts {
			if strings.HasPrefix(h.Name, "east") {
				east.Add(h.Traffic)
			} else {
				west.Add(h.Traffic)
			}
		}
		return is(east) && is(west)
	})
}

// strikeMidway runs a job, and strikes once a count has grown by so much. A busy machine is slow to strike,
// so it tries longer jobs if one has ended by then. It returns the job's output, and its length.
func (s *twoSites) strikeMidway(counted string, growth float64, start func(length int) *testnet.Process) (output string, length int) {
	s.t.Helper()
	for length = 1; length <= 16; length *= 4 {
		s.mend()
		before := s.count(counted)
		client := start(length)
		testnet.Until(s.t, counted, func() bool { return s.count(counted) >= before+growth || !client.Running() })
		s.strike()
		isMidway := s.count("jobs") > 0
		output = client.Output()
		if isMidway {
			return output, length
		}
	}
	s.t.Fatal("even the longest job ended before the faults")
	return "", 0
}

func TestTwoSitesBehindNATGetTheSameBitsThroughCutsAndDeaths(t *testing.T) {
	mostlyCopies(t)
	needNative(t)
	s := newTwoSites(t)
	s.readData()
	s.runRanks()
}

// readData relies on the probe, which checks each leaf's checksum against its own file.
func (s *twoSites) readData() {
	const size = 16 << 20
	scan := func(leaves, size int) *testnet.Process {
		return s.run(probe(s.t), fmt.Sprintf("-mode share -act scan -sleep 300ms -n %d -arg %s", leaves, inputFile(s.t, size)))
	}
	scan(4*hostsPerSite, size).Output()
	s.awaitTraffic("data within each site", func(t wire.Traffic) bool { return t.DataDirect > size/4 && t.DataByBroker >= size })
	wantMatch(s.t, s.status(), `TRAFFIC +DIRECT +BY THE BROKER\ndata +[\d.]+ MiB +[\d.]+ MiB`)

	s.strikeMidway(`traffic_bytes_total{kind="data",route="broker"}`, 4<<20, func(length int) *testnet.Process {
		return scan(4*hostsPerSite*length, 3*size+length<<20)
	})
}

func (s *twoSites) runRanks() {
	program := testnet.BuiltClient(s.t, "./examples/heat")
	picture := filepath.Join(s.t.TempDir(), "heat.png")
	heat := func(ranks, length int) *testnet.Process {
		return s.run(program, fmt.Sprintf("-size 60 -tolerance 0 -o %s -ranks %d -sweeps %d", picture, ranks, 1800*length))
	}
	disturbed, length := s.strikeMidway("rank_checkpoints_total", 1, func(length int) *testnet.Process { return heat(2*hostsPerSite, length) })
	want(s.t, disturbed, heat(1, length).Output())
	if s.count("rank_restarts_total") == 0 {
		s.t.Error("no death struck a rank")
	}
	const leastForHalos = 100 << 10
	s.awaitTraffic("ranks' messages within each site", func(t wire.Traffic) bool { return t.RanksDirect > leastForHalos })
}
