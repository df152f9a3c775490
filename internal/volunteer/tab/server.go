package tab

import (
	"log/slog"
	"net/http"
	"net/netip"
	"path/filepath"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/javelin/javelin/bns"
	"github.com/javelin/javelin/host"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/plain"
	"github.com/javelin/javelin/internal/transport/link"
	"github.com/javelin/javelin/internal/transport/ratelimit"
)

const (
	// One address may start this many visits at once, as a lecture hall would, and then one at each interval.
	visitBurst, visitEvery = 1000, 5 * time.Second
	// spareVisits are those beyond the broker's cap, which wait for room or are paused.
	spareVisits = 1024
)

// Config is what a Server needs of its broker.
type Config struct {
	Dir string
	// Names has a broker's rights, and Broker is that broker's address.
	Names    *bns.Client
	Broker   string
	MaxHosts int
	Timeout  time.Duration
	Log      *slog.Logger
}

// Server answers pages' WebSockets.
type Server struct {
	Config
	caches   *host.Caches
	programs programs
	places   chan struct{} // each visit holds one element
	warned   sync.Once     // a refused link is logged once, since strangers could fill the log

	mu     sync.Mutex
	ration *ratelimit.Ration
}

// New opens the caches that all the pages' hosts share.
func New(config Config) (s *Server, err error) {
	s = &Server{
		Config: config,
		places: make(chan struct{}, config.MaxHosts+spareVisits),
		ration: ratelimit.New(visitBurst, visitEvery),
	}
	s.programs.held = map[string]*heldProgram{}
	s.caches, err = host.OpenCaches(filepath.Join(config.Dir, "browsers"), limit.HostDisk)
	return s, err
}

// Serve returns when the visit is over. admits judges the key that the page gives, which may be empty.
func (s *Server) Serve(w http.ResponseWriter, r *http.Request, from netip.Addr, admits func(key string) bool) {
	s.mu.Lock()
	turn := s.ration.Take(ratelimit.Source(from), time.Now())
	s.mu.Unlock()
	if turn {
		select {
		case s.places <- struct{}{}:
			defer func() { <-s.places }()
		default:
			turn = false
		}
	}
	if !turn {
		http.Error(w, "too many visits; try again later", http.StatusTooManyRequests)
		return
	}
	conn, err := websocket.Accept(w, r, nil) // which refuses other sites' pages
	if err != nil {
		s.warned.Do(func() {
			s.Log.Warn("a page's link is refused; a proxy in front must pass on WebSockets and the Host header", "cause", plain.Line(err.Error(), 300))
		})
		return
	}
	defer conn.CloseNow() //nolint:errcheck // the page sees it closed either way
	conn.SetReadLimit(headSize + partFromPage)
	v := s.newVisit(r.Context(), conn)
	defer v.end()
	impatience := time.AfterFunc(link.Patience, v.end)
	hello, err := v.read(func() {})
	impatience.Stop()
	switch {
	case err != nil:
	case hello.Version != version || hello.Wish == nil:
		v.tell(toPage{Reload: true})
	case !admits(hello.Key):
		v.tell(toPage{NeedKey: true})
	default:
		s.admit(v, hello)
	}
}

// admit enrols the page's host and runs it. If no name service answers, the page is left to try again.
func (s *Server) admit(v *visit, hello fromPage) {
	names, identity, err := s.Names.Visit(v.ctx, hello.Identity, hostName(hello.Name))
	switch {
	case err == nil:
		names.Prefer(s.Broker)
		v.tell(toPage{Identity: &identity})
		v.lend(hello.Name, *hello.Wish, names)
	case bns.IsFinal(err):
		v.tell(toPage{Refusal: host.ExplainToVisitor(err)})
	default:
		v.tell(toPage{Postponed: host.ExplainToVisitor(err)})
	}
}
