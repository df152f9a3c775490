package bns

import (
	"context"
	"fmt"
	"net"
	"time"

	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/transport/link"
)

const (
	// checkWithin leaves time to answer within the caller's link.Patience.
	checkWithin = 4 * time.Second
	maxChecks   = 64
)

// Vouch spares the broker in this process the check of its address, which may
// not work from inside its own network. It returns this server's address.
func (s *Server) Vouch(id string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.beside = id
	return s.authority.NameServers()[0].Address
}

func (s *Server) register(ctx context.Context, r *wire.Register, c *link.Conn) wire.Answer {
	host, port, err := net.SplitHostPort(r.Address)
	if err != nil || max(len(r.Address), len(r.Gossip)) > wire.MaxAddress {
		return refuse("address", "the advertised address isn't HOST:PORT; correct --advertise")
	}
	if host == "" {
		host, _, _ = net.SplitHostPort(c.RemoteAddr().String())
	}
	id := c.Peer.ID
	address := net.JoinHostPort(host, port)
	s.mu.Lock()
	listed := s.brokers.has(id, address, time.Since(s.began))
	beside := id == s.beside
	if r.Leaving && listed {
		delete(s.brokers, id)
	}
	s.mu.Unlock()
	if r.Leaving {
		return wire.Answer{}
	}
	if !listed && !beside {
		if answer := s.check(ctx, address, c); answer.Refusal != nil {
			return answer
		}
	}
	s.mu.Lock()
	now := time.Since(s.began)
	ok := s.brokers.list(id, listing{
		Listing: wire.Listing{Address: address, Secondary: r.Secondary, Room: r.Room},
		gossip:  r.Gossip,
		renewed: now,
	})
	s.mu.Unlock()
	if !ok {
		return postpone("full", fmt.Sprintf("the name service lists its limit of %d brokers", maxBrokers))
	}
	if !listed {
		s.log.Info("broker listed", "address", address, "secondary", r.Secondary)
	}
	s.door.hearBans(ctx, r.Bans)
	rules := s.door.rules()
	registered := &wire.Registered{Address: address, GossipKey: s.authority.GossipKey(), Partial: now < listingLasts, Rules: rules.digest}
	if r.Rules != rules.digest || len(r.Bans) > 0 {
		registered.Verdicts = rules.Verdicts
		registered.About = &rules.about
	}
	return wire.Answer{Brokers: s.listings(), Seeds: s.seeds(), Registered: registered}
}

// check refuses an address unless the server at the other end of c answers there.
func (s *Server) check(ctx context.Context, address string, c *link.Conn) wire.Answer {
	select {
	case s.checks <- struct{}{}:
		defer func() { <-s.checks }()
	default:
		return postpone("busy", fmt.Sprintf("the name service is checking its limit of %d addresses at once", maxChecks))
	}
	dialing, cancel := context.WithTimeout(ctx, checkWithin)
	defer cancel()
	conn, err := link.Dial(dialing, address, s.self.DialTLS(c.Peer.Role))
	switch {
	case err == nil:
		defer conn.Close()
		if s.self.Identify(conn.ConnectionState()).ID == c.Peer.ID {
			return wire.Answer{}
		}
		err = fmt.Errorf("another %s answers at %s", c.Peer.Role, address)
	case ctx.Err() != nil:
		return postpone("stopping", "the name service is stopping")
	case dialing.Err() != nil:
		err = fmt.Errorf("%s gave no answer in %v", address, checkWithin)
	}
	return refuse("address", fmt.Sprintf("the advertised address is refused: %v; give --advertise the address at which members reach this %s, and open its port", err, c.Peer.Role))
}

func (s *Server) seeds() []string {
	own := s.gossip.Address()
	s.mu.Lock()
	defer s.mu.Unlock()
	return append(s.brokers.seeds(time.Since(s.began)), own)
}

func (s *Server) doubt(address string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.brokers.doubt(address)
}
