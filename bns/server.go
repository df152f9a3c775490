// Package bns is the Broker Name Service, which enrols members and lists
// brokers, and the client through which members use it. It serves the javelin
// command and package client; researchers don't import it.
package bns

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/javelin/javelin/internal/cluster/gossip"
	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/membership"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/storage/statedir"
	"github.com/javelin/javelin/internal/transport/identity"
	"github.com/javelin/javelin/internal/transport/link"
	"github.com/javelin/javelin/internal/ui/metrics"
)

// maxQuery is small because strangers may send one.
const maxQuery = 4 << 10

// Config is what a Server needs.
type Config struct {
	Dir      string
	Listener *link.Listener
	// Advertise is the address that goes into invites.
	Advertise string
	// Replicate is an invite from Authority.ReplicaInvite. With it, an empty Dir gets a copy of that network's identity.
	Replicate string
	// EnrolBurst, unless zero, replaces members.EnrolBurst.
	EnrolBurst int
	// Gossip is nil if the server doesn't gossip.
	Gossip  *gossip.Node
	Log     *slog.Logger
	Metrics *metrics.Registry
}

// Server answers on its Listener for as long as that runs.
type Server struct {
	// Created says that this start made the network's identity.
	Created bool

	log       *slog.Logger
	lock      io.Closer
	authority *identity.Authority
	self      *identity.Member
	door      *door
	gossip    *gossip.Node
	// replicated says that this start copied the identity.
	replicated bool
	checks     chan struct{} // one for each address being checked
	began      time.Time
	queries    *prometheus.CounterVec
	refusals   *prometheus.CounterVec

	mu      sync.Mutex
	brokers directory
	beside  string         // the ID of the broker in this process
	copied  map[string]int // how many entries of each other name server's roll are here, by its address
}

// New opens the network's identity in config.Dir, or creates it.
func New(ctx context.Context, config Config) (*Server, error) {
	lock, err := statedir.Lock(config.Dir, "bns")
	if err != nil {
		return nil, err
	}
	s := &Server{
		log:     config.Log,
		lock:    lock,
		gossip:  config.Gossip,
		checks:  make(chan struct{}, maxChecks),
		began:   time.Now(),
		brokers: directory{},
		copied:  map[string]int{},
	}
	if err := s.openFolder(ctx, config); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	s.queries = config.Metrics.Counters("bns_queries_total", "Queries answered, by kind.", "kind")
	s.refusals = config.Metrics.Counters("bns_refusals_total", "Connections and queries refused, by reason.", "reason")
	config.Metrics.Gauge("bns_brokers", "Brokers listed.", func() int { return len(s.listings()) })
	s.gossip.OnGone(s.doubt)
	config.Listener.Offer(link.Service{
		Member:  s.self,
		Handle:  s.handle,
		Refused: func(error) { s.refusals.WithLabelValues("greeting").Inc() },
	})
	return s, nil
}

func (s *Server) openFolder(ctx context.Context, config Config) (err error) {
	if config.Replicate != "" {
		s.replicated, err = replicate(ctx, config)
		if err != nil {
			return err
		}
	}
	s.authority, s.Created, err = identity.OpenAuthority(config.Dir, config.Advertise)
	if err != nil {
		return err
	}
	s.self, err = s.authority.NewMember(identity.BNS)
	if err != nil {
		return err
	}
	s.door, err = openDoor(config, s.authority)
	return err
}

// About is what the operator says about the network. The caller must not change it.
func (s *Server) About() membership.About { return s.door.rules().about }

// Close releases the folder.
func (s *Server) Close() error { return s.lock.Close() }

func (s *Server) handle(ctx context.Context, c *link.Conn) {
	most := maxQuery
	if c.Peer.Role == identity.Broker {
		most = limit.SmallFrame
	}
	query, err := frame.Read[wire.Query](c, most)
	if err != nil {
		s.refusals.WithLabelValues("frame").Inc()
		return
	}
	answer := s.answer(ctx, query, c)
	if r := answer.Refusal; r != nil {
		s.refusals.WithLabelValues(r.Reason).Inc()
	} else {
		answer.NameServers = s.authority.NameServers()
		answer.Barred = s.door.rules().barred
		// A certificate is renewed even after its expiry, since a volunteer's machine may be off for a year.
		if now := time.Now(); c.Peer.ID != "" && query.Enrol == nil && query.Replicate == nil && c.Peer.Due(now) {
			answer.Certificate = s.authority.Certify(c.Peer, now)
		}
	}
	_ = frame.Write(c, &answer) // the caller asks again
}

func (s *Server) answer(ctx context.Context, q wire.Query, c *link.Conn) wire.Answer {
	switch barred := s.door.rules().Verdicts.Check(c.Peer); {
	case barred != nil:
		return refuse(wire.ReasonBarred, barred.Error())
	case q.Enrol != nil:
		s.queries.WithLabelValues("enrol").Inc()
		answer := s.door.enrol(q.Enrol, c)
		if q.Enrol.Try && answer.Refusal == nil {
			answer.Brokers = s.listings()
		}
		return answer
	case q.Replicate != nil:
		s.queries.WithLabelValues("replicate").Inc()
		return s.handOver(q.Replicate, c)
	case c.Peer.ID == "":
		return refuse("stranger", "this network doesn't know your certificate; join again with an invite and a new --dir")
	case q.Register != nil && c.Peer.Role != identity.Broker:
		return refuse("role", "only a broker can register; ask the operator for `javelin invite broker`")
	case q.Register != nil:
		s.queries.WithLabelValues("register").Inc()
		return s.register(ctx, q.Register, c)
	case q.Introduce != nil && c.Peer.Role != identity.BNS:
		return refuse("role", "only a name server can introduce itself; ask the operator for `javelin bns invite`")
	case q.Introduce != nil:
		s.queries.WithLabelValues("introduce").Inc()
		return s.meet(ctx, *q.Introduce, q.Has, c)
	case q.Lookup != nil:
		s.queries.WithLabelValues("lookup").Inc()
		return s.lookup(q.Lookup, c.Peer.Role)
	}
	return refuse("unknown", "the name service doesn't know this request; ask its operator to upgrade Javelin")
}

func refuse(reason, message string) wire.Answer {
	return wire.Answer{Refusal: &wire.Refusal{Reason: reason, Message: message, Final: true}}
}

// postpone refuses what may succeed later.
func postpone(reason, message string) wire.Answer {
	return wire.Answer{Refusal: &wire.Refusal{Reason: reason, Message: message}}
}

func (s *Server) lookup(l *wire.Lookup, asker identity.Role) wire.Answer {
	all := s.listings()
	if l.All || len(all) == 0 {
		return wire.Answer{Brokers: all}
	}
	offered := offer(all, l.Primary || asker == identity.Client)
	if len(offered) == 0 {
		return postpone("secondary", "the network has only secondary brokers, which take no clients; its operator starts a primary with `javelin broker`, without --secondary")
	}
	return wire.Answer{Brokers: offered}
}

// listings are the brokers that have registered here, and those that gossip knows.
func (s *Server) listings() []wire.Listing {
	s.mu.Lock()
	registered := s.brokers.all(time.Since(s.began))
	s.mu.Unlock()
	return gossip.Merge(registered, s.gossip.Members())
}
