// Package web is what a role serves on --web: health and metrics and, for a
// server, the dashboard with its JSON and the volunteers' page.
package web

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/net/netutil"

	"github.com/javelin/javelin/internal/ui/metrics"
)

// maxConnections has room for a full broker's browsers, and for those who look on.
const maxConnections = 16_384

// Config is the operator's choices.
type Config struct {
	Address string
	// Dir keeps the key, unless Key is given.
	Dir, Key string
	// Certificate and PrivateKey are files for HTTPS.
	Certificate, PrivateKey string
	// Proxied says that a reverse proxy is in front, and Public that anyone may volunteer.
	Proxied, Public bool
}

// Server is a bound address.
type Server struct {
	config   Config
	guard    guard
	listener net.Listener
	mux      *http.ServeMux
	log      *slog.Logger
	ready    atomic.Pointer[func() error]
	// Each browser's visit holds visits for reading, so that Run can wait for all of them.
	// The HTTP server doesn't wait for WebSockets.
	visits sync.RWMutex
}

// Listen binds the address. The caller must Run the server.
func Listen(ctx context.Context, config Config, registry *metrics.Registry, log *slog.Logger) (*Server, error) {
	secure, err := config.tls(log)
	if err != nil {
		return nil, err
	}
	listener, err := metrics.Bind(ctx, config.Address)
	if err != nil {
		return nil, err
	}
	s := &Server{config: config, listener: netutil.LimitListener(listener, maxConnections), mux: http.NewServeMux(), log: log}
	s.guard, err = newGuard(config, listener.Addr())
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	if secure != nil {
		s.listener = tls.NewListener(s.listener, secure)
	}
	s.mux.Handle("GET /metrics", s.guard.protect(registry.Handler()))
	s.mux.HandleFunc("GET /healthz", metrics.Alive)
	s.mux.HandleFunc("GET /readyz", s.readiness)
	return s, nil
}

// tls reads the files again at most once a minute, so that a renewed certificate needs no restart.
func (c Config) tls(log *slog.Logger) (*tls.Config, error) {
	if c.Certificate == "" && c.PrivateKey == "" {
		return nil, nil
	}
	pair, err := tls.LoadX509KeyPair(c.Certificate, c.PrivateKey)
	if c.Certificate == "" || c.PrivateKey == "" {
		err = errors.New("it needs two files")
	}
	if err != nil {
		return nil, fmt.Errorf("HTTPS: %w; give --web-cert and --web-cert-key the PEM files of a certificate and its key", err)
	}
	var mu sync.Mutex
	loaded := time.Now()
	return &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		mu.Lock()
		defer mu.Unlock()
		if time.Since(loaded) > time.Minute {
			loaded = time.Now()
			if renewed, err := tls.LoadX509KeyPair(c.Certificate, c.PrivateKey); err == nil {
				pair = renewed
			} else {
				log.Warn("HTTPS keeps its old certificate; mend the files of --web-cert and --web-cert-key", "cause", err)
			}
		}
		return new(pair), nil
	}}, nil
}

// SetReady gives the check behind /readyz. Until then the role is starting.
func (s *Server) SetReady(check func() error) {
	if s != nil {
		s.ready.Store(&check)
	}
}

func (s *Server) readiness(w http.ResponseWriter, r *http.Request) {
	err := errors.New("starting")
	if check := s.ready.Load(); check != nil {
		err = (*check)()
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	metrics.Alive(w, r)
}

// URL is the server's address, with no key. host stands in if the server listens on all interfaces.
func (s *Server) URL(host string) string {
	scheme := "http"
	if s.config.Certificate != "" {
		scheme = "https"
	}
	bound, port, _ := net.SplitHostPort(s.listener.Addr().String())
	if net.ParseIP(bound).IsUnspecified() {
		bound = host
	}
	return scheme + "://" + net.JoinHostPort(bound, port) + "/"
}

// Key returns the operator's key, and where that is kept. Both are empty if a browser on this machine needs none.
func (s *Server) Key() (key, source string) {
	if s.guard.local {
		return "", ""
	}
	return s.guard.key, s.guard.source
}

// Run serves until ctx ends, and returns when the pages' hosts have stopped.
func (s *Server) Run(ctx context.Context) error {
	server := &http.Server{
		Handler: s.mux, BaseContext: func(net.Listener) context.Context { return ctx }, MaxHeaderBytes: 64 << 10,
		ReadTimeout: 10 * time.Second, WriteTimeout: time.Minute, IdleTimeout: 2 * time.Minute,
		ErrorLog: log.New(debugWriter{s.log}, "", 0),
	}
	defer s.visits.Lock()
	stopWatching := context.AfterFunc(ctx, func() { _ = server.Close() })
	defer stopWatching()
	if err := server.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// debugWriter keeps strangers' failed handshakes out of the usual log.
type debugWriter struct{ log *slog.Logger }

func (d debugWriter) Write(p []byte) (int, error) {
	d.log.Debug("web", "cause", string(p))
	return len(p), nil
}
