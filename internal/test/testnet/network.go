// Package testnet starts Javelin's programs as real processes on loopback, for
// tests and benchmarks.
package testnet

import (
	"cmp"
	"io"
	"net/http"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"testing"

	"github.com/javelin/javelin/bns"
	"github.com/javelin/javelin/internal/protocol/wire"
)

// Network is a BNS with a broker.
type Network struct {
	t           testing.TB
	Dir         string // the BNS's
	BNS, Broker *Process
	HostEnv     []string
	names       *bns.Client
	invites     map[string]string
	// program is the javelin command of new servers and hosts, if that isn't the checkout's.
	program string
}

// With returns the same network, but starts its servers and hosts from another javelin command.
func (n *Network) With(program string) *Network {
	other := *n
	other.program = program
	return &other
}

func (n *Network) javelin(args ...string) *Process {
	n.t.Helper()
	return Start(n.t, exec.Command(cmp.Or(n.program, GoBuild(n.t, "./cmd/javelin")), args...))
}

// Javelin runs the javelin command.
func Javelin(t testing.TB, args ...string) *Process {
	t.Helper()
	return Start(t, exec.Command(GoBuild(t, "./cmd/javelin"), args...))
}

// anyPort are the flags of a server that takes any free ports.
func anyPort() []string { return []string{"--listen", "127.0.0.1:0", "--web", "127.0.0.1:0"} }

// Up starts a BNS and a broker in one process. Later flags override earlier ones.
func Up(t testing.TB, flags ...string) *Network {
	t.Helper()
	n := startBNS(t, "up", flags)
	n.Broker = n.BNS
	return n
}

// BNS starts a network with no broker.
func BNS(t testing.TB, flags ...string) *Network {
	t.Helper()
	return startBNS(t, "bns", flags)
}

func startBNS(t testing.TB, command string, flags []string) *Network {
	t.Helper()
	n := &Network{t: t, Dir: t.TempDir(), invites: map[string]string{}}
	n.BNS = Javelin(t, slices.Concat([]string{command, "--dir", n.Dir}, anyPort(), flags)...)
	n.BNS.Await("name service ready")
	return n
}

// StartBroker adds a broker, and waits until it is listed.
func (n *Network) StartBroker(flags ...string) *Process {
	n.t.Helper()
	n.Broker = n.javelin(slices.Concat([]string{"broker", "--dir", n.t.TempDir(), "--invite", n.Invite("broker")}, anyPort(), flags)...)
	n.Broker.Await("broker registered")
	return n.Broker
}

// Unhindered are the flags of a host that works whatever the machine's memory, power and other load.
func Unhindered() []string {
	return []string{"--priority", "normal", "--memory", "1TiB", "--on-battery"}
}

// StartHost adds a host with one slot, without waiting for it.
func (n *Network) StartHost(name string, flags ...string) *Process {
	n.t.Helper()
	return Start(n.t, n.hostCommand(name, n.t.TempDir(), flags))
}

func (n *Network) hostCommand(name, dir string, flags []string) *exec.Cmd {
	n.t.Helper()
	// The detector slows wazero tenfold, and sees the rest of a host under the native runner.
	javelin := goBuild(n.t, "./cmd/javelin", Race() && !slices.Contains(flags, "wasm"))
	cmd := exec.Command(cmp.Or(n.program, javelin), slices.Concat([]string{"host", "--dir", dir, "--name", name, "--slots", "1", "--web", "127.0.0.1:0"}, Unhindered(), flags)...)
	cmd.Env = append([]string{"JAVELIN_INVITE=" + n.Invite("host")}, n.HostEnv...)
	return cmd
}

// Host adds a host with one slot, and waits until it has joined.
func (n *Network) Host(name string, flags ...string) *Process {
	n.t.Helper()
	p := n.StartHost(name, flags...)
	p.Await("lending slots")
	return p
}

// Client runs a client program on the network.
func (n *Network) Client(program string, args ...string) *Process {
	n.t.Helper()
	return Start(n.t, exec.Command(program, append([]string{"-invite", n.Invite("client")}, args...)...))
}

// Invite returns the invite for a role.
func (n *Network) Invite(role string) string {
	n.t.Helper()
	if n.invites[role] == "" {
		n.invites[role] = Javelin(n.t, "invite", "--dir", n.Dir, role).Output()
	}
	return n.invites[role]
}

// Status is what `javelin status` would show. Asking from this process costs far less.
func (n *Network) Status() (s wire.Status) {
	n.t.Helper()
	if n.names == nil {
		names, err := bns.Operator(n.Dir)
		if err != nil {
			n.t.Fatal("opening the operator's identity:", err)
		}
		n.names = names
	}
	s, err := n.names.Status(n.t.Context())
	if err != nil {
		n.t.Fatal("asking for the status:", err)
	}
	s.Jobs = slices.DeleteFunc(s.Jobs, wire.JobStatus.Ended)
	return s
}

// Await waits for a status that satisfies is.
func (n *Network) Await(what string, is func(wire.Status) bool) (s wire.Status) {
	n.t.Helper()
	Until(n.t, what, func() bool {
		s = n.Status()
		return is(s)
	})
	return s
}

// Address is where a BNS or broker listens.
func (p *Process) Address() string {
	p.t.Helper()
	return p.Await(`(?:ready|registered)" address=(\S+)`)[1]
}

// Metric returns the sum of a metric's series, as scraped from the process.
func (p *Process) Metric(name string) float64 {
	p.t.Helper()
	return p.scrape(http.DefaultClient, name)
}

func (p *Process) scrape(client *http.Client, name string) (sum float64) {
	p.t.Helper()
	response, err := client.Get(p.Await(`http://\S+/metrics`)[0])
	if err != nil {
		p.t.Fatal(err)
	}
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	if err != nil {
		p.t.Fatal(err)
	}
	for _, series := range regexp.MustCompile(`(?m)^`+regexp.QuoteMeta(name)+`(?:\{.*\})? (\S+)$`).FindAllSubmatch(page, -1) {
		value, _ := strconv.ParseFloat(string(series[1]), 64)
		sum += value
	}
	return sum
}
