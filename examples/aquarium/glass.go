//go:build !javelin_guest

package main

import (
	_ "embed" // for the page
	"encoding/json"
	"math"
	"net/http"
	"strconv"
	"sync"
	"time"
)

//go:embed tank.html
var page []byte

// A key counts as held for this long after a page last said so, in case the page is closed.
const heldFor = time.Second

// glass stands between the client's node and the browsers.
type glass struct {
	tanks int

	mu      sync.Mutex
	frame   frame
	changed chan struct{} // closed, and replaced, with each frame
	steer   Direction
	steered time.Time
}

type frame struct {
	Number int    `json:"number"`
	Tanks  int    `json:"tanks"`
	Fish   []Fish `json:"fish"`
}

func newGlass(tanks int) *glass {
	return &glass{tanks: tanks, frame: frame{Tanks: tanks, Fish: []Fish{}}, changed: make(chan struct{})}
}

func (g *glass) show(fish []Fish) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.frame.Number++
	g.frame.Fish = fish
	close(g.changed)
	g.changed = make(chan struct{})
}

func (g *glass) latest() (frame, <-chan struct{}) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.frame, g.changed
}

func (g *glass) direction() Direction {
	g.mu.Lock()
	defer g.mu.Unlock()
	if time.Since(g.steered) > heldFor {
		return Direction{}
	}
	return g.steer
}

func (g *glass) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /{$}", http.RedirectHandler("/tank/1", http.StatusFound))
	mux.HandleFunc("GET /tank/{number}", g.serveTank)
	mux.HandleFunc("GET /frame", g.serveFrame)
	mux.HandleFunc("POST /steer", g.serveSteer)
	return http.NewCrossOriginProtection().Handler(mux)
}

func (g *glass) serveTank(w http.ResponseWriter, r *http.Request) {
	if number, err := strconv.Atoi(r.PathValue("number")); err != nil || number < 1 || number > g.tanks {
		http.Error(w, "There is no such tank. They are numbered 1 to "+strconv.Itoa(g.tanks)+".", http.StatusNotFound)
		return
	}
	_, _ = w.Write(page) // the browser may have left
}

// serveFrame waits for one that the page hasn't seen. A stream for each window would use up a browser's six connections.
func (g *glass) serveFrame(w http.ResponseWriter, r *http.Request) {
	f, changed := g.latest()
	if r.FormValue("seen") == strconv.Itoa(f.Number) {
		select {
		case <-changed:
		case <-time.After(time.Second):
		}
		f, _ = g.latest()
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	_ = json.NewEncoder(w).Encode(f)
}

func (g *glass) serveSteer(w http.ResponseWriter, r *http.Request) {
	var d Direction
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, 100)).Decode(&d); err != nil || math.Abs(d.X) > 1 || math.Abs(d.Y) > 1 {
		http.Error(w, `Send {"x": X, "y": Y}, each from -1 to 1.`, http.StatusBadRequest)
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.steer = d
	g.steered = time.Now()
}
