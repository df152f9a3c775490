package web

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/javelin/javelin/bns"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/ui/pages"
	"github.com/javelin/javelin/internal/volunteer/tab"
)

// dashboard answers the operator's API.
type dashboard struct {
	latest func() *snapshot
	homes  *homes
	// volunteers says who may use the volunteers' page.
	volunteers string
}

// AddDashboard serves the network that names belongs to, and lets browsers volunteer unless tabs is nil.
// The caller must run keepWatch, which returns when ctx ends.
func (s *Server) AddDashboard(ctx context.Context, names *bns.Client, tabs *tab.Server) (keepWatch func()) {
	survey := &survey{life: ctx, names: names}
	d := &dashboard{latest: survey.latest, homes: newHomes(ctx, names), volunteers: "off"}
	if tabs != nil {
		d.volunteers = "private"
		if s.config.Public {
			d.volunteers = "public"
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
	s.mux.Handle("GET /job", pages.Page("job.html"))
	s.mux.Handle("GET /assets/{name}", pages.Assets())
	s.mux.HandleFunc("/api/", func(w http.ResponseWriter, _ *http.Request) {
		fail(w, http.StatusNotFound, "the API has GET /api/v1/ with about, network, hosts, credits, jobs and jobs/ID, "+
			"and below that timeline, tasks, failures and logs")
	})
	for route, handle := range d.routes() {
		s.mux.Handle("GET /api/v1/"+route, s.guard.protect(handle))
	}
	return survey.keepWatch
}

func (d *dashboard) routes() map[string]http.HandlerFunc {
	return map[string]http.HandlerFunc{
		"network":            d.serveNetwork,
		"hosts":              withSelection(d.serveHosts),
		"credits":            withSelection(d.serveCredits),
		"jobs":               withSelection(d.serveJobs),
		"jobs/{id}":          d.aboutJob(d.serveJob),
		"jobs/{id}/timeline": d.aboutJob(d.serveTimeline),
		"jobs/{id}/tasks":    d.withContent(serveTasks),
		"jobs/{id}/failures": d.withContent(serveFailures),
		"jobs/{id}/logs":     d.withContent(serveLogs),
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

func withSelection(serve func(http.ResponseWriter, selection)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if s, ok := readSelection(w, r); ok {
			serve(w, s)
		}
	}
}

func (d *dashboard) serveNetwork(w http.ResponseWriter, _ *http.Request) {
	n := d.latest().network
	n.Volunteers = d.volunteers
	reply(w, http.StatusOK, n)
}

func (d *dashboard) serveHosts(w http.ResponseWriter, s selection) {
	hosts, total := pick(d.latest().hosts, s, hostMatches)
	reply(w, http.StatusOK, struct {
		Total int               `json:"total"`
		Hosts []wire.HostStatus `json:"hosts"`
	}{total, hosts})
}

func (d *dashboard) serveCredits(w http.ResponseWriter, s selection) {
	latest := d.latest()
	credits, total := pick(latest.credits, s, accountMatches)
	reply(w, http.StatusOK, struct {
		Total   int       `json:"total"`
		Cut     bool      `json:"cut,omitempty"`
		Credits []account `json:"credits"`
	}{total, latest.isCreditCut, credits})
}
