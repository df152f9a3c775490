// Package bns is the Broker Name Service, which enrols members and lists
// brokers, and the client through which members use it. It serves the javelin
// command and package client; researchers don't import it.
package bns

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/javelin/javelin/internal/frame"
	"github.com/javelin/javelin/internal/identity"
	"github.com/javelin/javelin/internal/link"
	"github.com/javelin/javelin/internal/metrics"
	"github.com/javelin/javelin/internal/statedir"
	"github.com/javelin/javelin/internal/wire"
)

// maxQuery is small because strangers may send one.
const maxQuery = 4 << 10

// Config is what a Server needs.
type Config struct {
	Dir      string
	Listener *link.Listener
	// Advertise is the address that goes into invites.
	Advertise string
	Log       *slog.Logger
	Metrics   *metrics.Registry
}

// Server answers on its Listener for as long as that runs.
type Server struct {
	// Created says that this start made the network's identity.
	Created bool

	log       *slog.Logger
	lock      io.Closer
	authority *identity.Authority
	began     time.Time
	queries   *prometheus.CounterVec
	refusals  *prometheus.CounterVec

	mu      sync.Mutex
	brokers directory
}

// New opens the network's identity in config.Dir, or creates it.
func New(config Config) (s *Server, err error) {
	s = &Server{log: config.Log, began: time.Now(), brokers: directory{}}
	if s.lock, err = statedir.Lock(config.Dir, "bns"); err != nil {
		return nil, err
	}
	var self *identity.Member
	if s.authority, s.Created, err = identity.OpenAuthority(config.Dir, config.Advertise); err == nil {
		self, err = s.authority.NewMember(identity.BNS)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	s.queries = config.Metrics.Counters("bns_queries_total", "Queries answered, by kind.", "kind")
	s.refusals = config.Metrics.Counters("bns_refusals_total", "Connections and queries refused, by reason.", "reason")
	config.Metrics.Gauge("bns_brokers", "Brokers listed.", func() int { return len(s.lookup(&wire.Lookup{All: true}, identity.Client)) })
	config.Listener.Offer(link.Service{Member: self, Handle: s.handle, Refused: func(error) { s.refusals.WithLabelValues("greeting").Inc() }})
	return s, nil
}

// Close releases the folder.
func (s *Server) Close() error { return s.lock.Close() }

// Invite returns an invite to the network whose BNS keeps its identity in dir.
func Invite(dir string, role identity.Role) (identity.Invite, error) {
	authority, err := identity.LoadAuthority(dir)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("there is no network in %s; give --dir the folder of `javelin bns` or `javelin up`, or start one there first", dir)
	}
	if err != nil {
		return identity.Invite{}, err
	}
	return authority.Invite(role), nil
}

func (s *Server) handle(_ context.Context, c *link.Conn) {
	query, err := frame.Read[wire.Query](c, maxQuery)
	if err != nil {
		s.refusals.WithLabelValues("frame").Inc()
		return
	}
	answer := s.answer(query, c)
	if r := answer.Refusal; r != nil {
		s.refusals.WithLabelValues(r.Reason).Inc()
	}
	_ = frame.Write(c, &answer) // the caller asks again
}

func (s *Server) answer(q wire.Query, c *link.Conn) wire.Answer {
	switch {
	case q.Enrol != nil:
		s.queries.WithLabelValues("enrol").Inc()
		return s.enrol(q.Enrol)
	case c.Peer.ID == "":
		return refuse("stranger", "this network doesn't know your certificate; join again with an invite and a new --dir")
	case q.Register != nil && c.Peer.Role != identity.Broker:
		return refuse("role", "only a broker can register; ask the operator for `javelin invite broker`")
	case q.Register != nil:
		s.queries.WithLabelValues("register").Inc()
		return s.register(q.Register, c)
	case q.Lookup != nil:
		s.queries.WithLabelValues("lookup").Inc()
		return wire.Answer{Brokers: s.lookup(q.Lookup, c.Peer.Role)}
	}
	return refuse("unknown", "the name service doesn't know this request; ask its operator to upgrade Javelin")
}

func refuse(reason, message string) wire.Answer {
	return wire.Answer{Refusal: &wire.Refusal{Reason: reason, Message: message, Final: true}}
}

func (s *Server) enrol(e *wire.Enrol) wire.Answer {
	if !s.authority.Admits(e.Role, e.Secret) {
		return refuse("invite", "the network doesn't accept this invite; ask its operator for a new one from `javelin invite`")
	}
	certificate, err := s.authority.Certify(e.Role, e.Key)
	if err != nil {
		return refuse("key", err.Error())
	}
	return wire.Answer{Certificate: certificate}
}

func (s *Server) register(r *wire.Register, c *link.Conn) wire.Answer {
	host, port, err := net.SplitHostPort(r.Address)
	if err != nil || len(r.Address) > maxAddress {
		return refuse("address", "the advertised address isn't HOST:PORT; correct --advertise")
	}
	if host == "" {
		host, _, _ = net.SplitHostPort(c.RemoteAddr().String())
	}
	address := net.JoinHostPort(host, port)
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.Leaving {
		delete(s.brokers, c.Peer.ID)
		return wire.Answer{}
	}
	isNew, ok := s.brokers.list(c.Peer.ID, address, r.Room, time.Since(s.began))
	if !ok {
		return wire.Answer{Refusal: &wire.Refusal{Reason: "full", Message: fmt.Sprintf("the name service lists its limit of %d brokers", maxBrokers)}}
	}
	if isNew {
		s.log.Info("broker listed", "address", address)
	}
	return wire.Answer{Brokers: []string{address}, RenewIn: renewEvery}
}

func (s *Server) lookup(l *wire.Lookup, asker identity.Role) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if l.All {
		return s.brokers.all(time.Since(s.began))
	}
	return s.brokers.few(asker == identity.Host, time.Since(s.began))
}
