package testnet

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
)

// Lab is a set of network namespaces on one bridge, cut off from every other network.
type Lab struct {
	t        testing.TB
	hub      string
	machines int
}

// Machine is one namespace.
type Machine struct {
	lab       *Lab
	namespace string
	IP        string
}

// labs counts those of this process, so that tests may have one each at the same time.
var labs atomic.Int32

// NewLab makes the bridge, which goes when the test ends.
func NewLab(t testing.TB) *Lab {
	t.Helper()
	l := &Lab{t: t, hub: fmt.Sprintf("javelin%d.%d", os.Getpid(), labs.Add(1))}
	_, noNft := exec.LookPath("nft")
	if out, err := exec.Command("ip", "netns", "add", l.hub).CombinedOutput(); err != nil {
		Skip(t, fmt.Sprintf("network namespaces need root and iproute2: %v %s", err, out))
	}
	t.Cleanup(func() { l.ip("netns delete " + l.hub) })
	if noNft != nil {
		Skip(t, "partitions need nftables")
	}
	l.ip("-n " + l.hub + " link add bridge up type bridge")
	return l
}

func (l *Lab) ip(args string, more ...string) {
	l.t.Helper()
	if out, err := exec.Command("ip", append(strings.Fields(args), more...)...).CombinedOutput(); err != nil {
		l.t.Fatalf("ip %s: %v\n%s", args, err, out)
	}
}

// Machine adds a namespace. One that isn't a server can only dial out.
func (l *Lab) Machine(server bool) *Machine {
	l.t.Helper()
	firewall := "tcp flags syn / syn,ack drop; meta l4proto udp drop;"
	if server {
		firewall = ""
	}
	return l.attach(l.hub, fmt.Sprint("10.99.0.", l.machines+1), firewall)
}

// attach adds a namespace on the bridge of another, with rules for what comes in.
func (l *Lab) attach(hub, ip, firewall string) *Machine {
	l.t.Helper()
	l.machines++
	m := &Machine{l, fmt.Sprint(l.hub, "-", l.machines), ip}
	l.ip("netns add " + m.namespace)
	l.t.Cleanup(func() { l.ip("netns delete " + m.namespace) })
	l.ip(fmt.Sprintf("-n %s link add name port%d up master bridge type veth peer name eth0 netns %s", hub, l.machines, m.namespace))
	l.ip(fmt.Sprintf("-n %s address add %s/24 dev eth0", m.namespace, m.IP))
	l.ip("-n " + m.namespace + " link set eth0 up")
	l.ip("-n " + m.namespace + " link set lo up")
	m.nft("table ip lab { chain cut { }; chain in { type filter hook input priority 0; jump cut; " + firewall + " }; }")
	return m
}

func (m *Machine) nft(script string) {
	m.lab.t.Helper()
	m.lab.ip("netns exec "+m.namespace+" nft", script)
}

// Deafen drops all that other sends to m, and nothing the other way.
func (m *Machine) Deafen(other *Machine) { m.nft("add rule ip lab cut ip saddr " + other.IP + " drop") }

// Heal undoes every Deafen.
func (m *Machine) Heal() { m.nft("flush chain ip lab cut") }

// Start runs a program on the machine.
func (m *Machine) Start(program string, args ...string) *Process {
	m.lab.t.Helper()
	return Start(m.lab.t, exec.Command("ip", append([]string{"netns", "exec", m.namespace, program}, args...)...))
}
