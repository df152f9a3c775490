// Package server runs a BNS, a broker, or both on one port.
package server

import (
	"context"
	"log/slog"
	"net"
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/javelin/javelin/bns"
	"github.com/javelin/javelin/broker"
	"github.com/javelin/javelin/internal/cluster/gossip"
	"github.com/javelin/javelin/internal/cluster/members"
	"github.com/javelin/javelin/internal/protocol/membership"
	"github.com/javelin/javelin/internal/storage/backup"
	"github.com/javelin/javelin/internal/transport/identity"
	"github.com/javelin/javelin/internal/transport/link"
	"github.com/javelin/javelin/internal/ui/metrics"
)

// Config describes a server.
type Config struct {
	Dir, Listen, Advertise string
	BNS                    bool
	// Broker is nil for a server with no broker. Run fills in what the server shares with
	// its broker, such as the folder and the listener, and beside a BNS also the invite.
	Broker *broker.Config
	// Replicate is the invite with which a new BNS copies another's identity.
	Replicate string
	// EnrolBurst is how many members the BNS lets enrol at once from one address.
	EnrolBurst int
	// Gossip is nil for a server that doesn't gossip.
	Gossip  *Gossip
	Log     *slog.Logger
	Metrics *metrics.Registry
	// BackupPort lets `javelin backup` copy the broker while it runs.
	BackupPort bool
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
	// About is what the operator says about the network at the moment.
	About func() membership.About
}

// Run serves until ctx ends.
func Run(ctx context.Context, config Config) error {
	if err := backup.CheckRestored(config.Dir); err != nil {
		return err
	}
	listener, err := link.Listen(ctx, config.Listen)
	if err != nil {
		return err
	}
	defer listener.Close()
	address, err := advertised(config, listener.Addr())
	if err != nil {
		return err
	}
	s := &server{config: config, listener: listener, address: address}
	if config.Gossip != nil {
		s.gossip, err = listenForGossip(ctx, config, listener.Addr(), address)
		if err != nil {
			return err
		}
		defer s.gossip.Close()
	}
	if config.BNS {
		s.names, err = bns.New(ctx, bns.Config{
			Dir: config.Dir, Listener: listener, Advertise: address, Replicate: config.Replicate, EnrolBurst: config.EnrolBurst,
			Gossip: s.gossip, Log: config.Log, Metrics: config.Metrics,
		})
		if err != nil {
			return err
		}
		defer s.names.Close()
	}
	err = s.run(ctx)
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// server is the parts that a BNS and a broker share. gossip and names may be nil.
type server struct {
	config   Config
	listener *link.Listener
	address  string // as advertised
	gossip   *gossip.Node
	names    *bns.Server
}

func (s *server) run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return s.listener.Run(ctx) })
	if s.gossip != nil {
		group.Go(func() error { return s.gossip.Run(ctx) })
	}
	// A broker beside a BNS enrols with it, so the broker starts only once the BNS is ready.
	startRest := func() {
		if s.config.Broker != nil {
			group.Go(func() error { return s.runBroker(ctx) })
		} else {
			group.Go(s.announceLoneBNS)
		}
	}
	if s.names != nil {
		group.Go(func() error { return s.names.Run(ctx, startRest) })
	} else {
		startRest()
	}
	return group.Wait()
}

func (s *server) announceLoneBNS() error {
	operator, err := bns.Operator(s.config.Dir)
	if err != nil {
		return err
	}
	return s.announce(Ready{Address: s.address, Names: operator, Check: func() error { return nil }, About: s.names.About})
}

func (s *server) announce(ready Ready) error {
	ready.Created = s.names != nil && s.names.Created
	ready.Names = ready.Names.Via(link.Route{Self: ready.Address, Local: local(s.listener.Addr())})
	return s.config.Ready(ready)
}

func (s *server) brokerConfig() (broker.Config, error) {
	own := *s.config.Broker
	own.Dir = s.config.Dir
	own.Listener = s.listener
	own.Log = s.config.Log
	own.Metrics = s.config.Metrics
	own.Roster.Advertise = s.address
	own.Roster.Gossip = s.gossip
	own.Roster.Beside = s.names
	if s.names == nil {
		return own, nil
	}
	invite, err := members.UsualInvite(s.config.Dir, identity.Broker)
	if err != nil {
		return own, err
	}
	// The advertised address may not work from inside its own network.
	invite.Addresses = []string{local(s.listener.Addr())}
	own.Invite = invite.Word()
	return own, nil
}

func (s *server) runBroker(ctx context.Context) error {
	own, err := s.brokerConfig()
	if err != nil {
		return err
	}
	b, err := broker.New(ctx, own)
	if err != nil {
		return err
	}
	defer b.Close()
	group, ctx := errgroup.WithContext(ctx)
	if s.config.BackupPort {
		port, err := backup.Listen(ctx, own.Dir, b.Stores(), own.Log)
		if err != nil {
			return err
		}
		group.Go(func() error {
			port.Run(ctx)
			return nil
		})
	}
	group.Go(func() error { return b.Run(ctx) })
	select {
	case <-b.Listed():
		group.Go(func() error {
			return s.announce(Ready{Address: b.Address(), Names: b.Names(), Check: b.Check, About: b.About})
		})
	case <-ctx.Done():
	}
	return group.Wait()
}

// local is the address at which this machine reaches a listener of its own.
func local(bound *net.TCPAddr) string {
	if bound.IP.IsUnspecified() {
		return net.JoinHostPort("127.0.0.1", strconv.Itoa(bound.Port))
	}
	return bound.String()
}
