//go:build linux

package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/javelin/javelin/internal/test/testnet"
)

var (
	chaosSeed   = flag.Uint64("chaos.seed", 1, "the seed of TestChaos's faults")
	chaosFaults = flag.Int("chaos.faults", 30, "how many faults TestChaos strikes")
)

// member is a process that can be started again on its machine.
type member struct {
	*testnet.Process
	machine *testnet.Machine
	start   func() *testnet.Process
}

type chaos struct {
	t       *testing.T
	lab     *testnet.Lab
	servers []*member
	hosts   []*member
}

func (c *chaos) add(server bool, command string, flags ...string) (m *member, dir string) {
	m = &member{machine: c.lab.Machine(server)}
	dir = c.t.TempDir()
	args := append([]string{command, "--dir", dir}, flags...)
	if server {
		args = append(args, "--listen", m.machine.IP+":7400")
		c.servers = append(c.servers, m)
	} else {
		c.hosts = append(c.hosts, m)
	}
	m.start = func() *testnet.Process { return m.machine.Start(testnet.GoBuild(c.t, "./cmd/javelin"), args...) }
	m.Process = m.start()
	return m, dir
}

// build starts two name servers, three brokers and twelve hosts, and returns a client's invite.
func (c *chaos) build() string {
	first, dir := c.add(true, "bns")
	first.Await("name service ready")
	second, secondDir := c.add(true, "bns", "--replicate", testnet.Javelin(c.t, "bns", "invite", "--dir", dir).Output())
	second.Await("name service ready")
	invite := func(role string) string { return testnet.Javelin(c.t, "invite", "--dir", secondDir, role).Output() }
	for _, secondary := range []bool{false, false, true} {
		broker, _ := c.add(true, "broker", "--invite", invite("broker"), "--max-hosts", "5", "--heartbeat-timeout", "2s", fmt.Sprint("--secondary=", secondary))
		broker.Await("broker registered")
	}
	for word := invite("host"); len(c.hosts) < 12; {
		c.add(false, "host", append([]string{"--invite", word, "--slots", "1"}, testnet.Unhindered()...)...)
	}
	for _, host := range c.hosts {
		host.Await("lending slots")
	}
	return invite("client")
}

// strike does one random harm, and returns what mends it.
func (c *chaos) strike(random *rand.Rand, researcher *testnet.Machine) (what string, mend func()) {
	group := [][]*member{c.hosts, c.servers}[random.IntN(2)]
	m := group[random.IntN(len(group))]
	switch random.IntN(3) {
	case 0:
		m.Kill()
		return "kill " + m.machine.IP, func() {
			if !m.Running() {
				m.Process = m.start()
			}
		}
	case 1:
		m.Signal(syscall.SIGSTOP)
		return "freeze " + m.machine.IP, func() { m.Signal(syscall.SIGCONT) }
	}
	ends := []*testnet.Machine{m.machine, c.servers[2+random.IntN(3)].machine}
	if random.IntN(3) == 0 {
		ends[0] = researcher
	}
	random.Shuffle(2, func(i, j int) { ends[i], ends[j] = ends[j], ends[i] })
	ends[0].Deafen(ends[1])
	if random.IntN(2) == 0 {
		ends[1].Deafen(ends[0])
	}
	return "cut " + ends[1].IP + " to " + ends[0].IP, func() { ends[0].Heal(); ends[1].Heal() }
}

func TestChaos(t *testing.T) {
	t.Parallel()
	needNative(t)
	c := &chaos{t: t, lab: testnet.NewLab(t)}
	invite, researcher := c.build(), c.lab.Machine(false)

	// Each job has about as much sleep as twelve hosts get through in the time of the faults.
	// A busy machine is slower to strike but no slower to sleep, so it may need longer jobs.
	sleep := time.Duration(*chaosFaults) * faultEvery * 12 / 3
	for range 3 {
		struck := c.runJobsUnderFaults(invite, researcher, sleep)
		if struck >= *chaosFaults/2 {
			return
		}
		t.Logf("the jobs ended after only %d faults", struck)
		sleep *= 3
	}
	t.Error("even the longest jobs ended before half of the faults")
}

const faultEvery = 300 * time.Millisecond

// runJobsUnderFaults checks the answers of two jobs whose leaves sleep that long in all.
// It returns how many faults struck while one of the jobs was running.
func (c *chaos) runJobsUnderFaults(invite string, researcher *testnet.Machine, sleep time.Duration) (struck int) {
	t := c.t
	uts, streamer := slowUTS(t), probe(t)
	for _, server := range c.servers {
		server.Await("name service ready|broker registered")
	}
	clients := []*testnet.Process{
		researcher.Start(uts, "-invite", invite, "-tree", "T3", "-steal", "deterministic", "-nap", (sleep / 2000).String()),
		researcher.Start(streamer, "-invite", invite, "-mode", "each", "-n", "5000", "-sleep", (sleep / 5000).String()),
	}
	testnet.Until(t, "both jobs", func() bool {
		status := researcher.Start(testnet.GoBuild(t, "./cmd/javelin"), "status", "--json", "--invite", invite).Output()
		oneEnded := !clients[0].Running() || !clients[1].Running()
		return oneEnded || strings.Count(status, `"running"`) == 2
	})

	random := rand.New(rand.NewPCG(*chaosSeed, 0))
	mends := make([][]func(), *chaosFaults+1)
	for step := range *chaosFaults {
		if slices.ContainsFunc(clients, (*testnet.Process).Running) {
			struck++
		}
		what, mend := c.strike(random, researcher)
		due := min(step+1+random.IntN(12), *chaosFaults)
		t.Log(step, what, "until", due)
		mends[due] = append(mends[due], mend)
		<-time.After(faultEvery)
		for _, mend := range mends[step+1] {
			mend()
		}
	}
	want(t, clients[0].Output(), "4112897 1572 3599034")
	want(t, clients[1].Output(), "5000") // the program has checked that each leaf came once
	t.Log(clients[0].Stderr(), clients[1].Stderr())
	return struck
}
