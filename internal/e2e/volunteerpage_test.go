//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/javelin/javelin/internal/test/testnet"
)

// TestTheVolunteersPage takes one browser of each kind through all its checks, since a start costs seconds.
func TestTheVolunteersPage(t *testing.T) {
	mostlyBrowses(t)
	needWasm(t)
	probe(t)
	slowUTS(t)
	testnet.InEachBrowser(t, func(t *testing.T, browser *testnet.Browser) {
		t.Parallel()
		v := newVisitBehindNginx(t, browser)
		v.unlocksOnAPhone()
		v.readsBeforeStarting()
		v.startsByDoubleClickOrEnter()
		if browser.Kind == testnet.Firefox { // Chromium does it in TestTwoTabsAndAHostComputeAPublishedAnswerThoughATabCloses
			v.computesAPublishedAnswer()
		}
		v.waitsForAQuorum()
		v.addsUpSeveralTabs()
		v.opensTheDashboard()
		v.isToldWhatToDoWhenRefused()
		checkASlowLink(t, browser)
		checkTheCachesLimits(t, browser)
	})
}

// visit is a person at a private network's page, which nginx serves over HTTPS and below a path.
type visit struct {
	*testnet.Browser
	t         *testing.T
	network   *testnet.Network
	site, key string
}

const (
	networkName = "Tide Lab <b/id=injected>"
	contact     = "help@tides.example"
	purpose     = "Maps of storm surges"
)

func newVisitBehindNginx(t *testing.T, browser *testnet.Browser) visit {
	t.Helper()
	n := testnet.Up(t, "--web-proxy", "--heartbeat-timeout", "5m", "--max-hosts", "2")
	testnet.Javelin(t, "describe", "--dir", n.Dir, "--name", networkName, "--contact", contact,
		"--description", "We model the North Sea's floods.", "--link", "https://tides.example/about").Output()

	documented := regexp.MustCompile("(?s)```nginx\n(.*?)```").FindStringSubmatch(testnet.ReadFile(t, "docs/dashboard.md"))
	const usualSite = "http://127.0.0.1:7480/"
	if documented == nil || !strings.Contains(documented[1], usualSite) {
		t.Fatal("docs/dashboard.md has no settings for nginx that pass on to", usualSite)
	}
	origin := testnet.Nginx(t, strings.ReplaceAll(documented[1], usualSite, n.BNS.Site()))
	key, err := os.ReadFile(filepath.Join(n.Dir, "web-1.key"))
	if err != nil {
		t.Fatal(err)
	}
	return visit{Browser: browser, t: t, network: n, site: origin + "/javelin/", key: strings.TrimSpace(string(key))}
}

func awaitState(browser *testnet.Browser, state string) {
	browser.Await(`byId("state").textContent === "` + state + `"`)
}

// recordStates has the page note each state that it shows from now on, in the list `states`.
func recordStates(browser *testnet.Browser) {
	browser.Eval(`(states => new MutationObserver(() => states.push(byId("state").textContent))
		.observe(byId("state"), {characterData: true, childList: true, subtree: true}))(window.states = [])`)
}

// wantFitForAPhone checks that nothing sticks out at the side, and that a finger can hit each control.
func (v visit) wantFitForAPhone() {
	v.t.Helper()
	want(v.t, v.Eval(`document.documentElement.scrollWidth <= 360`), "true")
	want(v.t, v.Eval(`[...document.querySelectorAll("a, button, input, select, summary")].filter(control => {
		const {width, height} = control.getBoundingClientRect();
		return width > 0 && Math.min(width, height) < 43.99;
	}).map(control => control.outerHTML)`), "")
}

func (v visit) unlocksOnAPhone() {
	const refusedInView = `!byId("wrong-key").hidden && ["wrong-key", "key"].every(id => {
		const {top, bottom} = byId(id).getBoundingClientRect();
		return top > 0 && bottom < innerHeight / 2; // a keyboard covers the rest
	})`
	v.Resize(360, 640, true)
	v.Open(v.site + "volunteer")
	v.Await(`document.activeElement.id === "key" && byId("wrong-key").hidden && byId("offer").hidden`)
	v.Press("ключ" + testnet.Enter)
	v.Await(refusedInView)
	v.wantFitForAPhone()

	for _, stray := range []string{")", ")…"} {
		v.Open("about:blank")
		v.Open(v.site + "volunteer#key=" + v.key + stray)
		v.Await(refusedInView)
	}
	v.Press(v.key + testnet.Enter)
	awaitState(v.Browser, "Not started")
}

func (v visit) readsBeforeStarting() {
	testnet.Javelin(v.t, "invite", "--dir", v.network.Dir, "client", "--name", "ada", "--purpose", purpose).Output()
	testnet.Until(v.t, "the purpose on the page", func() bool {
		v.Open(v.site + "volunteer")
		awaitState(v.Browser, "Not started")
		return strings.Contains(v.Eval(`byId("welcome").innerText`), "ada: "+purpose)
	})
	wantMatch(v.t, v.Eval(`byId("welcome").innerText`), `(?s)^`+networkName+`.*North Sea's floods.*`+contact)
	want(v.t, v.Eval(`[document.querySelector("#welcome a").href, byId("injected")]`), "https://tides.example/about,")
	v.Eval(`(cores.max = 4, cores.value = 1, cores.dispatchEvent(new Event("input")))`)
	wantMatch(v.t, v.Eval(`byId("costs").innerText`), `(?s)Data.* MB .*Memory\s+Up to [0-9]+ [MG]iB.*Battery\s+1 core `)
	v.wantFitForAPhone()
	if !browsers(0)(v.network.Status()) {
		v.t.Error("the tab joined before anyone pressed Start")
	}
}

func (v visit) startsByDoubleClickOrEnter() {
	recordStates(v.Browser)
	v.DoubleClick("#start")
	awaitState(v.Browser, "Ready")
	want(v.t, v.Eval(`states`), "Connecting,Ready")
	v.Press(testnet.Enter) // on the button
	v.network.Await("the pause", browsers(0))

	v.Click("#name")
	v.Press("grace" + testnet.Enter + testnet.Enter)
	awaitState(v.Browser, "Ready")
	host := v.network.Await("the tab", browsers(1)).Hosts[0]
	wantMatch(v.t, host.Name, "^grace-")
	want(v.t, strconv.FormatInt(host.SlotMemory, 10), v.Eval(`slotMemory(1)`))
}

func (v visit) computesAPublishedAnswer() {
	recordStates(v.Browser)
	want(v.t, v.network.Client(slowUTS(v.t), "-tree", "T3", "-nap", "1ms").Output(), publishedT3)
	v.Await(`states.includes("Computing")`)
	awaitState(v.Browser, "Ready")
}

func (v visit) waitsForAQuorum() {
	invite := testnet.Javelin(v.t, "invite", "--dir", v.network.Dir, "client", "--name", "ada").Output()
	recordStates(v.Browser)
	client := submit(v.t, v.network, "-verify 3 -invite "+invite)
	client.Await("too few hosts for a quorum")
	v.Await(`/Downloading.*Waiting$/.test(states) && byId("now").innerText.includes("waiting for more volunteers")`)
	wantMatch(v.t, v.Eval(`byId("now").innerText`), `(?s)for ada.*`+purpose)
	want(v.t, v.Eval(`states.includes("Computing")`), "false")
	client.Signal(os.Interrupt)
	client.Fails("interrupted")
	awaitState(v.Browser, "Ready")
}

// openTab starts one more tab with the key, which each tab keeps for itself.
func (v visit) openTab() {
	v.NewTab()
	v.Open(v.site + "volunteer#key=" + v.key)
	awaitState(v.Browser, "Not started")
	v.Eval(`cores.value = 1`)
	v.Click("#start")
}

func (v visit) addsUpSeveralTabs() {
	// This is how release 1 kept its total.
	v.Eval(`localStorage.contributed = '{"leaves": 1000, "seconds": 1}'`)
	before, err := strconv.Atoi(v.Eval(`tally.total().leaves`))
	if err != nil || before < 1000 {
		v.t.Fatalf("the total of %d lacks the earlier one (%v)", before, err)
	}
	awaitMore := func(leaves int) {
		v.Await(`+byId("contributed").lastChild.lastChild.textContent.replaceAll(",", "") >= ` + strconv.Itoa(before+leaves))
	}
	const addOnSignal = `(window.signal = new BroadcastChannel("add")).onmessage = () => {
		for (let i = 0; i < 500; i++) tally.add(1, 0);
		showContribution();
	}`
	first := v.Tab()
	v.Eval(addOnSignal)
	v.openTab()
	v.Eval(addOnSignal)
	v.network.Await("two tabs", browsers(2))
	want(v.t, submit(v.t, v.network, "-n 2000 -sleep 2ms").Output(), "2000")
	awaitMore(2000)

	v.t.Log("two tabs that add at the same moment lose nothing, and what a closed one did is kept")
	v.Eval(`new BroadcastChannel("add").postMessage("")`)
	awaitMore(3000)
	v.CloseTab(first)
	awaitMore(3000)
	v.openTab()
	awaitState(v.Browser, "Ready")
	awaitMore(3000)
}

func (v visit) isToldWhatToDoWhenRefused() {
	v.network.Await("two tabs", browsers(2))
	second := v.Tab()
	v.openTab()
	v.Await(`byId("now").innerText.includes("leave the page open, and it joins when there is room")`)
	v.CloseTab(second)

	for _, host := range v.network.Status().Hosts {
		operate(v.t, v.network, "revoke "+host.ID)
	}
	v.Await(`byId("now").innerText.includes("revoked")`)
	wantMatch(v.t, v.Eval(`byId("now").innerText`), `ask the operator to let it back in, by its id [0-9a-f]{32}\. The operator's contact: `+contact)
}

func (v visit) opensTheDashboard() {
	volunteering := v.Tab()
	v.NewTab()
	v.Resize(360, 640, true)
	v.Open(v.site + "#key=" + v.key)
	v.Await(`document.body.innerText.includes("grace-")`)
	v.wantFitForAPhone()
	v.CloseTab(volunteering)
}
