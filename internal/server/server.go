// Package server runs a BNS, a broker, or both on one port.
package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"regexp"
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/javelin/javelin/bns"
	"github.com/javelin/javelin/broker"
	"github.com/javelin/javelin/internal/cluster/gossip"
	"github.com/javelin/javelin/internal/cluster/members"
	"github.com/javelin/javelin/internal/transport/identity"
	"github.com/javelin/javelin/internal/transport/link"
	"github.com/javelin/javelin/internal/ui/metrics"
)

// Config describes a server.
type Config struct {
	Dir, Listen, Advertise string
	BNS                    bool
	// Broker, unless nil, needs only its own settings. Beside a BNS it needs no invite.
	Broker *broker.Config
	// Replicate is the invite with which a new BNS copies another's identity.
	Replicate string
	// EnrolBurst is the BNS's.
	EnrolBurst int
	// Gossip is nil for a server that doesn't gossip.
	Gossip  *Gossip
	Log     *slog.Logger
	Metrics *metrics.Registry
	// Ready is called once members can join.
	Ready func(Ready) error
}

// Ready describes a running server.
type Ready struct {
	Address string // as advertised
	Created bool   // this start made the network's identity
	// Names has a broker's rights, and reaches this server even if its advertised address doesn't work from here.
	Names *bns.Client
	// Check says why the server can't do its work at the moment.
	Check func() error
}

// Run serves until ctx ends.
func Run(ctx context.Context, config Config) error {
	listener, err := link.Listen(ctx, config.Listen)
	if err != nil {
		return err
	}
	defer listener.Close()
	var ready Ready
	if ready.Address, err = advertised(config, listener.Addr()); err != nil {
		return err
	}
	var node *gossip.Node
	if config.Gossip != nil {
		if node, err = listenForGossip(ctx, config, listener.Addr(), ready.Address); err != nil {
			return err
		}
		defer node.Close()
	}
	var names *bns.Server
	if config.BNS {
		names, err = bns.New(ctx, bns.Config{
			Dir: config.Dir, Listener: listener, Advertise: ready.Address, Replicate: config.Replicate, EnrolBurst: config.EnrolBurst,
			Gossip: node, Log: config.Log, Metrics: config.Metrics,
		})
		if err != nil {
			return err
		}
		defer names.Close()
		ready.Created = names.Created
	}
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() error { return listener.Run(groupCtx) })
	if node != nil {
		group.Go(func() error { return node.Run(groupCtx) })
	}
	start := func() {
		group.Go(func() error {
			own, err := bns.Operator(config.Dir)
			if err != nil {
				return err
			}
			ready.Names, ready.Check = own.Via(link.Route{Self: ready.Address, Local: local(listener.Addr())}), func() error { return nil }
			return config.Ready(ready)
		})
	}
	if config.Broker != nil {
		own := *config.Broker
		own.Dir, own.Listener, own.Log, own.Metrics = config.Dir, listener, config.Log, config.Metrics
		own.Roster.Advertise, own.Roster.Gossip, own.Roster.Beside = ready.Address, node, names
		start = func() { group.Go(func() error { return runBroker(groupCtx, config, own, ready) }) }
	}
	if names != nil {
		group.Go(func() error { return names.Run(groupCtx, start) })
	} else {
		start()
	}
	if err := group.Wait(); ctx.Err() == nil {
		return err
	}
	return nil
}

func runBroker(ctx context.Context, config Config, own broker.Config, ready Ready) error {
	if config.BNS {
		invite, err := members.UsualInvite(config.Dir, identity.Broker)
		if err != nil {
			return err
		}
		// The advertised address may not work from inside its own network.
		invite.Addresses = []string{local(own.Listener.Addr())}
		own.Invite = invite.Word()
	}
	b, err := broker.New(ctx, own)
	if err != nil {
		return err
	}
	defer b.Close()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return b.Run(ctx) })
	select {
	case <-b.Listed():
		ready.Address, ready.Check = b.Address(), b.Check
		ready.Names = b.Names().Via(link.Route{Self: ready.Address, Local: local(own.Listener.Addr())})
		group.Go(func() error { return config.Ready(ready) })
	case <-ctx.Done():
	}
	return group.Wait()
}

func local(bound *net.TCPAddr) string {
	if bound.IP.IsUnspecified() {
		return net.JoinHostPort("127.0.0.1", strconv.Itoa(bound.Port))
	}
	return bound.String()
}

// advertised completes the operator's choice, which may lack a port or be empty.
func advertised(config Config, bound *net.TCPAddr) (string, error) {
	host, port := config.Advertise, strconv.Itoa(bound.Port)
	if h, p, err := net.SplitHostPort(config.Advertise); err == nil {
		host, port = h, p
	}
	if err := checkAddress(host, port); err != nil {
		return "", fmt.Errorf("--advertise %q %w; give the name or address at which members reach this machine, such as grid.example.org:%d", config.Advertise, err, bound.Port)
	}
	switch {
	case host != "":
	case !bound.IP.IsUnspecified():
		host = bound.IP.String()
	case config.BNS:
		host = ownAddress()
	}
	// A lone broker's host may stay empty: the BNS fills in the address that it sees.
	return net.JoinHostPort(host, port), nil
}

func checkAddress(host, port string) error {
	if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
		return errors.New("has no valid port")
	}
	if ip := net.ParseIP(host); ip.IsUnspecified() || ip == nil && !hostName.MatchString(host) {
		return errors.New("is no address that can be dialed")
	}
	return nil
}

var hostName = regexp.MustCompile(`^[A-Za-z0-9._-]{0,253}$`)

// ownAddress guesses at the address that others on the local network would use.
func ownAddress() string {
	addresses, _ := net.InterfaceAddrs()
	for _, a := range addresses {
		if n, ok := a.(*net.IPNet); ok && n.IP.To4() != nil && n.IP.IsGlobalUnicast() {
			return n.IP.String()
		}
	}
	return "127.0.0.1"
}
