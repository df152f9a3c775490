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

// The usual and the largest number of rows in one answer.
const (
	usualPage   = 50
	largestPage = 1000
)

// AddDashboard serves the network that names belongs to, and lets browsers volunteer unless tabs is nil.
func (s *Server) AddDashboard(ctx context.Context, names *bns.Client, tabs *tab.Server) {
	survey := &survey{life: ctx, names: names, volunteers: "off"}
	if tabs != nil {
		survey.volunteers = "private"
		if s.config.Public {
			survey.volunteers = "public"
		}
		s.mux.Handle("GET /volunteer", pages.Page("volunteer.html"))
		s.mux.HandleFunc("GET /volunteer/{$}", func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "../volunteer") // relative, for a proxy's path
			w.WriteHeader(http.StatusFound)
		})
		s.mux.HandleFunc("GET /volunteer-link", func(w http.ResponseWriter, r *http.Request) {
			isServing := s.visits.TryRLock()
			if !isServing {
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
	api := func(route string, handle http.HandlerFunc) {
		s.mux.Handle("GET /api/v1/"+route, s.guard.protect(handle))
	}
	api("network", survey.serveNetwork)
	api("hosts", survey.serveHosts)
	api("jobs/{id}/timeline", survey.serveTimeline)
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

// page reads offset and limit. If either is wrong, it answers the request with an error.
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
	offset = number("offset", 0, 1<<30)
	limit = number("limit", usualPage, largestPage)
	if offset < 0 || limit < 1 {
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
	found := []wire.HostStatus{}
	search := strings.ToLower(strings.TrimSpace(r.URL.Query().Get("search")))
	for _, h := range s.latest().hosts {
		if matches(h, search) {
			found = append(found, h)
		}
	}
	reply(w, http.StatusOK, struct {
		Total int               `json:"total"`
		Hosts []wire.HostStatus `json:"hosts"`
	}{len(found), found[min(offset, len(found)):min(offset+limit, len(found))]})
}

// matches takes a search in lower case.
func matches(h wire.HostStatus, search string) bool {
	return strings.Contains(strings.ToLower(h.Name), search) ||
		strings.HasPrefix(h.ID, search) ||
		strings.Contains(h.Platform, search) ||
		h.Browser && search == "browser" ||
		strings.Contains(strings.ToLower(h.Broker), search)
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
	query := &wire.TimelineQuery{Job: wire.JobID(jobs[i].ID), First: offset, Most: limit}
	conn, welcome, err := s.names.Greet(r.Context(), jobs[i].Broker, &wire.Hello{Timeline: query})
	if err != nil {
		fail(w, http.StatusBadGateway, "the job's broker at "+err.Error())
		return
	}
	_ = conn.Close()
	if welcome.Timeline == nil {
		fail(w, http.StatusNotFound, unknown)
		return
	}
	reply(w, http.StatusOK, welcome.Timeline)
}
