package web

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/javelin/javelin/bns"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/ui/pages"
	"github.com/javelin/javelin/internal/volunteer/tab"
)

const usualPage, largestPage = 50, 1000

// AddDashboard serves the network that names belongs to, and lets browsers volunteer unless tabs is nil.
func (s *Server) AddDashboard(ctx context.Context, names *bns.Client, tabs *tab.Server) {
	survey := &survey{life: ctx, names: names, volunteers: "off"}
	if tabs != nil {
		survey.volunteers = map[bool]string{true: "public", false: "private"}[s.config.Public]
		s.mux.Handle("GET /volunteer", pages.Page("volunteer.html"))
		s.mux.HandleFunc("GET /volunteer/{$}", func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "../volunteer") // relative, for a proxy's path
			w.WriteHeader(http.StatusFound)
		})
		s.mux.HandleFunc("GET /volunteer-link", func(w http.ResponseWriter, r *http.Request) {
			if !s.visits.TryRLock() {
				return
			}
			defer s.visits.RUnlock()
			tabs.Serve(w, r, s.guard.caller(r), func(key string) bool { return s.config.Public || s.guard.admits(r, key) })
		})
	}
	s.mux.Handle("GET /{$}", pages.Page("dashboard.html"))
	s.mux.Handle("GET /assets/{name}", pages.Assets())
	s.mux.HandleFunc("/api/", func(w http.ResponseWriter, _ *http.Request) {
		fail(w, http.StatusNotFound, "the API has GET /api/v1/network, /api/v1/hosts and /api/v1/jobs/ID/timeline")
	})
	for route, handle := range map[string]http.HandlerFunc{"network": survey.serveNetwork, "hosts": survey.serveHosts, "jobs/{id}/timeline": survey.serveTimeline} {
		s.mux.Handle("GET /api/v1/"+route, s.guard.protect(handle))
	}
}

func reply[T any](w http.ResponseWriter, status int, value T) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // the caller has gone
}

func fail(w http.ResponseWriter, status int, message string) {
	reply(w, status, map[string]string{"error": message})
}

// page reads offset and limit, and answers a request whose are wrong.
func page(w http.ResponseWriter, r *http.Request) (offset, limit int, ok bool) {
	number := func(name string, usual, most int) int {
		text := r.URL.Query().Get(name)
		if text == "" {
			return usual
		}
		if n, err := strconv.Atoi(text); err == nil && n <= most {
			return n
		}
		return -1
	}
	if offset, limit = number("offset", 0, 1<<30), number("limit", usualPage, largestPage); offset < 0 || limit < 1 {
		fail(w, http.StatusBadRequest, fmt.Sprintf("offset is a number from 0, and limit one of 1 to %d, as in ?offset=100&limit=50", largestPage))
		return 0, 0, false
	}
	return offset, limit, true
}

func (s *survey) serveNetwork(w http.ResponseWriter, _ *http.Request) {
	reply(w, http.StatusOK, s.latest().network)
}

func (s *survey) serveHosts(w http.ResponseWriter, r *http.Request) {
	offset, limit, ok := page(w, r)
	if !ok {
		return
	}
	found, search := []wire.HostStatus{}, strings.ToLower(strings.TrimSpace(r.URL.Query().Get("search")))
	for _, h := range s.latest().hosts {
		if strings.Contains(strings.ToLower(h.Name), search) || strings.HasPrefix(h.ID, search) || strings.Contains(h.Platform, search) || h.Browser && search == "browser" || strings.Contains(strings.ToLower(h.Broker), search) {
			found = append(found, h)
		}
	}
	reply(w, http.StatusOK, struct {
		Total int               `json:"total"`
		Hosts []wire.HostStatus `json:"hosts"`
	}{len(found), found[min(offset, len(found)):min(offset+limit, len(found))]})
}

func (s *survey) serveTimeline(w http.ResponseWriter, r *http.Request) {
	offset, limit, ok := page(w, r)
	if !ok {
		return
	}
	const unknown = "there is no timeline of that job; a broker keeps those that run, and the last ten"
	jobs := s.latest().network.Jobs
	i := slices.IndexFunc(jobs, func(j wire.JobStatus) bool { return j.ID == r.PathValue("id") })
	if i < 0 {
		fail(w, http.StatusNotFound, unknown)
		return
	}
	conn, welcome, err := s.names.Greet(r.Context(), jobs[i].Broker, &wire.Hello{Timeline: &wire.TimelineQuery{Job: wire.JobID(jobs[i].ID), First: offset, Most: limit}})
	if err != nil {
		fail(w, http.StatusBadGateway, "the job's broker at "+err.Error())
		return
	}
	if _ = conn.Close(); welcome.Timeline == nil {
		fail(w, http.StatusNotFound, unknown)
		return
	}
	reply(w, http.StatusOK, welcome.Timeline)
}
