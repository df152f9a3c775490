package testnet

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// Site is a private network behind a router that translates addresses, and lets no call in.
// All sites use the same private addresses, as homes and offices do.
type Site struct {
	router   *Machine
	machines int
}

// Site adds one, whose machines the server sees at the address outside.
func (l *Lab) Site(outside string, server *Machine) *Site {
	l.t.Helper()
	router := l.Machine(true)
	in := "-n " + router.namespace
	l.ip(in + " address add " + outside + "/32 dev eth0")
	l.ip(in + " link add bridge up type bridge")
	l.ip(in + " address add 192.168.1.254/24 dev bridge")
	l.ip(in + " route add default via " + server.IP)
	l.ip("netns exec "+router.namespace+" sh -c", "echo 1 >/proc/sys/net/ipv4/ip_forward")
	router.nft(`table ip site {
		chain out { type nat hook postrouting priority 100; oifname eth0 snat to ` + outside + `; }
		chain through { type filter hook forward priority 0; iifname eth0 ct state new drop; }
	}`)
	l.ip("-n " + server.namespace + " route add " + outside + " via " + router.IP)
	return &Site{router: router}
}

// Machine adds a namespace, which the site's others can call.
func (s *Site) Machine() *Machine {
	l := s.router.lab
	l.t.Helper()
	s.machines++
	m := l.attach(s.router.namespace, fmt.Sprint("192.168.1.", s.machines), "")
	l.ip("-n " + m.namespace + " route add default via 192.168.1.254")
	return m
}

// Metric is that of a process on the machine.
func (m *Machine) Metric(p *Process, name string) float64 {
	p.t.Helper()
	return p.scrape(&http.Client{Transport: &http.Transport{DialContext: m.dial, DisableKeepAlives: true}}, name)
}

// dial connects from inside the namespace.
func (m *Machine) dial(ctx context.Context, network, address string) (conn net.Conn, err error) {
	namespace, err := os.Open("/run/netns/" + m.namespace)
	if err != nil {
		return nil, err
	}
	defer namespace.Close()
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread() // and never unlocked, so that the thread ends with this goroutine
		err = unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET)
		if err == nil {
			conn, err = new(net.Dialer).DialContext(ctx, network, address)
		}
	}()
	<-done
	return conn, err
}
