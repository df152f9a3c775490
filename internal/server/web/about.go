package web

import (
	"net/http"

	"github.com/javelin/javelin/internal/protocol/membership"
)

// AddAbout serves what the operator says about the network, to anyone who may volunteer.
func (s *Server) AddAbout(about func() membership.About) {
	var handler http.Handler = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		reply(w, http.StatusOK, about())
	})
	if !s.config.Public {
		handler = s.guard.protect(handler)
	}
	s.mux.Handle("GET /api/v1/about", handler)
}
