// Package pages holds the web pages, which load nothing from outside and need no build step.
package pages

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/javelin/javelin/internal/ui/timeline"
)

//go:embed assets
var assets embed.FS

const (
	pagePolicy = "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'; style-src 'self'; img-src 'self'; connect-src 'self'; worker-src 'self'; " +
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
	// A worker goes by the policy of its own script. This one leaves it no way to fetch or load anything.
	workerPolicy = "default-src 'none'; script-src 'wasm-unsafe-eval'"
)

func serve(w http.ResponseWriter, r *http.Request, name, policy string) {
	h := w.Header()
	h.Set("Content-Security-Policy", policy)
	// These two let a page share memory with its workers.
	h.Set("Cross-Origin-Opener-Policy", "same-origin")
	h.Set("Cross-Origin-Embedder-Policy", "require-corp")
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Referrer-Policy", "no-referrer")
	h.Set("Cache-Control", "no-cache")
	http.ServeFileFS(w, r, assets, "assets/"+name)
}

// Page serves the named page.
func Page(name string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { serve(w, r, name, pagePolicy) })
}

// Assets serves the file in the path's {name}.
func Assets() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { serve(w, r, r.PathValue("name"), workerPolicy) })
}

// Report is what a client saves of its jobs.
type Report struct {
	Program string `json:"program"`
	// Command is the program with its flags and arguments.
	Command string `json:"command"`
	// SavedAt is in Unix milliseconds, as a job's times are.
	SavedAt int64         `json:"saved_ms"`
	Summary string        `json:"summary"`
	Jobs    []ReportedJob `json:"jobs"`
}

// Outcome is how a reported job ended.
type Outcome string

// The outcomes.
const (
	Done             Outcome = "done"
	DoneWithFailures Outcome = "done with failures"
	Failed           Outcome = "failed"
	Unfinished       Outcome = "unfinished"
)

// ReportedJob is one job of a Report.
type ReportedJob struct {
	// Number counts all of the run's jobs from one, and Ordinal those of one Name.
	Number  int    `json:"number"`
	ID      string `json:"id"`
	Name    string `json:"name,omitempty"`
	Ordinal int    `json:"ordinal,omitempty"`
	// BeganAt and EndedAt are zero if they aren't known.
	BeganAt  int64          `json:"began_ms,omitempty"`
	EndedAt  int64          `json:"ended_ms,omitempty"`
	Outcome  Outcome        `json:"outcome"`
	Summary  string         `json:"summary"`
	Error    string         `json:"error,omitempty"`
	Timeline *timeline.View `json:"timeline"`
}

// HTML returns the report as one file that needs nothing else.
func (r Report) HTML() []byte {
	read := func(name string) string {
		text, _ := assets.ReadFile("assets/" + name)          // they are compiled in
		return strings.ReplaceAll(string(text), "\r\n", "\n") // as a browser does before it hashes them
	}
	data, _ := json.Marshal(r) // which escapes <, and so can't end its element
	script := read("common.js") + read("format.js") + read("timeline.js") + read("report.js")
	style := read("style.css") + read("dashboard.css")
	hash := func(text string) string {
		sum := sha256.Sum256([]byte(text))
		return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
	}
	policy := fmt.Sprintf("default-src 'none'; script-src %s; style-src %s", hash(script), hash(style))
	blanks := strings.NewReplacer("{{policy}}", policy, "{{style}}", style, "{{script}}", script, "{{data}}", string(data))
	return []byte(blanks.Replace(read("report.html")))
}
