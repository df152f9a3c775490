//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/test/testnet"
	"github.com/javelin/javelin/internal/ui/pages"
)

// onlookers are browsers that all look at the same servers, so that each fault is staged once.
type onlookers []*testnet.Browser

func (all onlookers) open(page string) {
	for _, b := range all {
		b.Open(page)
	}
}

func (all onlookers) await(condition string) {
	for _, b := range all {
		b.Await(condition)
	}
}

// awaitText waits until the element with an id has text that matches a JavaScript pattern.
func (all onlookers) awaitText(id, pattern string) {
	all.await(fmt.Sprintf(`/%s/s.test(document.getElementById(%q)?.innerText)`, pattern, id))
}

func (all onlookers) click(selector string) {
	for _, b := range all {
		b.Click(selector)
	}
}

// enter replaces what a field has by these keys.
func (all onlookers) enter(id, keys string) {
	for _, b := range all {
		b.Eval(fmt.Sprintf(`(byId(%q).focus(), byId(%[1]q).select())`, id))
		b.Press(keys)
	}
}

func TestTheOperatorsPagesTellTheTruth(t *testing.T) {
	mostlyBrowses(t)
	if !testnet.All() {
		t.Skip("it starts two browsers: it runs with -all or CI=true")
	}
	probe(t)
	all := onlookers{testnet.Chromium.Start(t), testnet.Firefox.Start(t)}
	for _, b := range all {
		b.Resize(360, 700, true)
	}
	followANetworkThroughItsFaults(t, all)
	showStagedStates(t, all)
	restartAnAquarium(t, all)
}

func followANetworkThroughItsFaults(t *testing.T, all onlookers) {
	n := testnet.BNS(t, "--web-proxy")
	broker := n.NewBroker()
	testnet.Javelin(t, "describe", "--dir", n.Dir, "--name", markup, "--description", "Folds proteins.", "--link", "https://example.org/").Output()
	stored, _ := os.ReadFile(filepath.Join(n.Dir, "web-1.key"))
	key := strings.TrimSpace(string(stored))

	t.Log("a link with stray characters after the key, to a network with no host")
	all.open(n.BNS.Site() + "#key=" + key + ")%E2%80%9D")
	all.await(`!login.hidden && !byId("wrong-key").hidden`)
	all.enter("key", key+testnet.Enter)
	all.awaitText("face", `Folds proteins`)
	all.await(`byId("title").innerText === "` + markup + `" && face.querySelector("a").href === "https://example.org/"`)
	all.await(`byId("join").querySelector("code").getBoundingClientRect().bottom < innerHeight`)

	t.Log("a named job, twelve small ones and a restart")
	n.Host("node-27", "--cpu", "25%")
	r := newResearcher(t, n.Invite("client"))
	r.items("-job thesis a corrupt " + markup).Fails("corrupt input")
	r.probe("-jobs 12").Output()
	broker.Signal(syscall.SIGTERM)
	broker.Wait()
	broker.Restart()
	all.awaitText("jobs", `1–10 of 13`)
	all.awaitText("hosts", `node-27.*1 slot at 25% CPU`)
	all.click(`#jobs [data-pager]:nth-child(2)`)
	all.awaitText("jobs", `“thesis” #1\s+done, 1 failed.*2 of 3 items done.*11–13 of 13`)
	all.enter("jobs-search", "thesis")
	all.await(`jobs.querySelectorAll("li").length === 1 && ` + fitsTheScreen)

	t.Log("the job's own page")
	all.click("#jobs h3 a")
	all.awaitText("summary", `Id\s+[A-Z2-7]{16}.*Began\s+\d+ \w+ 20.*Ended`)
	all.awaitText("tasks", `"corrupt"}\s+failed.*injected.*done`)
	all.awaitText("failures", `#1 .*on node-27.*corrupt input`)
	all.awaitText("logs", `on node-27.*computing corrupt`)
	all.await(`timeline.querySelector(".lane svg") && !byId("injected") && ` + fitsTheScreen)
	all.click("nav a")

	t.Log("a frozen server, and a dead broker")
	all.awaitText("credit", `node-27`)
	all.awaitText("live", `^Live$`)
	n.BNS.Signal(syscall.SIGSTOP)
	all.awaitText("live", `No answer`)
	n.BNS.Signal(syscall.SIGCONT)
	all.awaitText("live", `^Live$`)
	broker.Kill()
	n.Await("a list without the broker", func(s wire.Status) bool { return len(s.Brokers) == 0 })
	all.awaitText("live", `1 broker down`)
	all.awaitText("picture", `no answer.*Last heard of`)
	all.awaitText("timeline", `Can't load the timeline: the job's broker doesn't answer`)
	all.await(`jobs.innerText.includes("of 13") && credit.innerText.includes("node-27")`)

	t.Log("the report of a run that attaches again")
	report := filepath.Join(t.TempDir(), "report.html")
	local := newResearcher(t, "")
	local.probe("-slots 1 -job whole").Output()
	local.probe("-slots 1 -job whole -report " + report).Output()
	all.open("file://" + report)
	all.awaitText("jobs", `-job whole.*Saved\s+\d+ \w+ 20.*“whole” #1\s+done\s+8 pieces in .*Began.*Ended`)
	all.await(`jobs.querySelector(".lane svg") && !jobs.querySelector(".note")`)
}

// stagedAPI serves the real pages with the answers that a test has put there, by their paths.
type stagedAPI struct{ answers sync.Map }

func (s *stagedAPI) serve(t *testing.T) (site string) {
	mux := http.NewServeMux()
	mux.Handle("GET /{$}", pages.Page("dashboard.html"))
	mux.Handle("GET /assets/{name}", pages.Assets())
	mux.HandleFunc("GET /api/v1/{path...}", func(w http.ResponseWriter, r *http.Request) {
		answer, isStaged := s.answers.Load(r.PathValue("path"))
		if !isStaged {
			http.Error(w, "as from a proxy", http.StatusServiceUnavailable)
			return
		}
		_ = json.NewEncoder(w).Encode(answer) // the browser may have left
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL + "/"
}

func (s *stagedAPI) setJobs(jobs ...wire.JobStatus) {
	for i := range jobs {
		jobs[i].Program = jobs[i].ID
		jobs[i].Held = []wire.Held{}
	}
	none := []string{}
	s.answers.Store("network", testnet.Object{
		"name_servers": none, "brokers": none, "hosts": 1, "paused_hosts": 1, "slots": 4, "busy": 1, "jobs": jobs, "volunteer_page": "off",
	})
	s.answers.Store("jobs", testnet.Object{"total": len(jobs), "jobs": jobs})
}

func showStagedStates(t *testing.T, all onlookers) {
	var api stagedAPI
	api.answers.Store("about", testnet.Object{"link": "javascript:alert(1)"})
	api.answers.Store("hosts", testnet.Object{"total": 2, "hosts": []wire.HostStatus{
		{Name: "desk", Slots: 4, CPU: 100, SlotMemory: 2 << 30, Commands: "wasm"},
		{Name: "laptop", Slots: 2, Pause: wire.PausedWhileBusy, Frozen: 2},
	}})
	api.answers.Store("credits", testnet.Object{"total": 27, "credits": []testnet.Object{{"rank": 1, "name": "desk", "seconds": 1, "leaves": 1}}})
	spoilt := wire.JobStatus{ID: "spoilt", State: "done", Items: 16, Leaves: 16, Failures: 16, Errors: []wire.PieceError{{Cause: "no luck"}}}
	waiting := wire.JobStatus{ID: "idle", State: "waiting", Reason: "no hosts", Share: 0.5, SecondsLeft: 9, Seconds: 3}
	ranks := wire.JobStatus{ID: "heat", State: "running", Ranks: 4, Items: 4, Attached: true}
	api.setJobs(ranks, waiting, spoilt)

	t.Log("states that take long to bring about")
	all.open(api.serve(t))
	all.awaitText("totals", `1 and 1 paused.*Running jobs\s+1 and 1 waiting`)
	all.awaitText("hosts", `desk.*4 slots at 100% CPU.*2 GiB a slot.*WASI commands.*laptop\s+paused while its machine is busy\s+2 frozen`)
	all.awaitText("jobs", `heat\s+running\s.*4 ranks.*idle\s+waiting\s+client away.*3 s so far.*spoilt\s+all 16 failed.*0 of 16 items done`)
	all.awaitText("credit", `1–20 of 27`)
	all.awaitText("timeline", `Can't load the timeline: .*503`)
	all.await(`!/left|leaves|%/.test(jobs.querySelector("li").innerText) && !jobs.innerText.includes("left") && !face.querySelector("a") && ` + fitsTheScreen)

	t.Log("an opened list of errors stays open and in focus as jobs come and go")
	all.click("#jobs summary")
	api.setJobs(wire.JobStatus{ID: "newer", State: "running"}, wire.JobStatus{ID: "newest", State: "done"}, waiting, spoilt)
	all.awaitText("jobs", `newer.*no luck`)
	all.await(`document.activeElement.tagName === "SUMMARY"`)
}

func restartAnAquarium(t *testing.T, all onlookers) {
	address := testnet.FreeAddress()
	start := func(tanks, fish string) *testnet.Process {
		cmd := exec.Command(testnet.GoBuild(t, "./examples/aquarium"), "-slots", "1", "-listen", address, "-tanks", tanks, "-fish", fish)
		cmd.Dir = testnet.Root()
		aquarium := testnet.Start(t, cmd)
		testnet.Until(t, "the pages' address", func() bool { return strings.Contains(aquarium.Stdout(), address) })
		return aquarium
	}
	t.Log("an aquarium that starts again with fewer fish and tanks")
	aquarium := start("3", "2")
	// The browsers reach only 127.0.0.1, where no port is sure to be free again for the second start.
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address})
	proxy.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	front := httptest.NewServer(proxy)
	defer front.Close()
	all.open(front.URL + "/tank/1")
	all.await(`water.children.length === 6`)
	aquarium.Signal(os.Interrupt)
	aquarium.Wait()
	start("2", "1")
	all.await(`water.children.length === 2 && others.querySelectorAll("a").length === 1`)
}
