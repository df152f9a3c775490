//go:build unix

package e2e

import (
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/test/testnet"
)

func browsers(n int) func(wire.Status) bool {
	return func(s wire.Status) bool {
		return len(slices.DeleteFunc(s.Hosts, func(h wire.HostStatus) bool { return !h.Browser })) == n
	}
}

func TestTwoTabsAndAHostComputeAPublishedAnswerThoughATabCloses(t *testing.T) {
	mostlyBrowses(t)
	needWasm(t)
	needNative(t)
	uts, browser := slowUTS(t), testnet.NewBrowser(t)
	n := testnet.Up(t, "--heartbeat-timeout", "5m", "--max-hosts", "2")
	first := browser.Tab()
	browser.Volunteer(n.BNS.Site(), "stays")
	browser.NewTab()
	browser.Volunteer(n.BNS.Site(), "closes")
	n.Await("two tabs", browsers(2))
	n.StartHost("native").Await("it is full")

	client := n.Client(uts, "-tree", "T3")
	n.Await("work in both", func(s wire.Status) bool { return busy("stays")(s) && busy("closes")(s) })
	browser.Await(`now.innerText.includes("uts-module for researcher") && parseInt(contributed.lastChild.lastChild.textContent) > 0`)
	browser.CloseTab(first)
	want(t, client.Output(), publishedT3)
	client.Await("on [23] hosts")
	n.Await("the host in the tab's place", func(s wire.Status) bool { return len(s.Hosts) == 2 && browsers(1)(s) })
}

func TestATabIsAHostLikeAnyOther(t *testing.T) {
	t.Parallel()
	needWasm(t)
	probe(t)
	browser := testnet.NewBrowser(t)
	n := testnet.BNS(t)
	relay := testnet.NewRelay(t)
	broker := n.StartBroker("--web", relay.Behind, "--web-proxy", "--web-public")
	broker.Await("serving the dashboard")
	site := "http://" + relay.Address + "/"
	browser.Open(strings.Replace(site, "127.0.0.1", testnet.InsecureName, 1) + "volunteer")
	browser.Await(`trouble.innerText.includes("needs HTTPS") && start.disabled`)
	browser.Open(site + "volunteer")
	if !browsers(0)(n.Status()) {
		t.Error("the tab joined before anyone pressed Start")
	}
	t.Log("a proxy that changes the Host header is named as the cause")
	behind := &url.URL{Scheme: "http", Host: relay.Behind}
	proxy := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(behind) }})
	defer proxy.Close()
	browser.Volunteer(proxy.URL+"/", "tab")
	browser.Await(`now.innerText.includes("must pass on WebSockets")`)
	broker.Await("a page's link is refused")

	browser.Volunteer(site, "tab")
	id := n.Await("the tab", browsers(1)).Hosts[0].ID

	want(t, submit(t, n, "-mode each -n 3000 -pad 1000").Output(), "3000")
	want(t, submit(t, n, "-n 1 -act stages -arg 3").Output(), "1 3 stages")
	want(t, submit(t, n, "-n 1 -act read -arg /etc/passwd").Output(), "1 denied")
	want(t, submit(t, n, "-n 1 -act dial -arg "+relay.Address).Output(), "1 denied")
	submit(t, n, "-mode map -act exit -at 3").Fails("about to exit", "item 3.*exit status 3")
	submit(t, n, "-n 1 -act reserve -arg 3000").Fails("out of memory")
	submit(t, n, "-mode share -act read -arg "+inputFile(t, 2<<20)).Output()

	t.Log("it comes back by itself, as the same host, after a cut and after a pause")
	client := submit(t, n, "-n 200 -sleep 10ms")
	n.Await("work", busy("tab"))
	relay.Cut()
	want(t, client.Output(), "200")
	browser.Click("#start")
	n.Await("the pause", browsers(0))
	browser.Click("#start")
	want(t, n.Await("the tab", browsers(1)).Hosts[0].ID, id)
	browser.Eval(`(cores.max = 3, cores.value = 3, cores.dispatchEvent(new Event("change")))`)
	n.Await("three slots", func(s wire.Status) bool { return len(s.Hosts) == 1 && s.Hosts[0].Slots == 3 })

	t.Log("a frozen tab is a dead host")
	browser.DevTools("Page.setWebLifecycleState", testnet.Object{"state": "frozen"})
	n.Await("its end", browsers(0))
	operate(t, n, "revoke "+id)
	browser.DevTools("Page.setWebLifecycleState", testnet.Object{"state": "active"})
	browser.Await(`document.body.innerText.includes("operator has revoked")`)
}

func TestAPieceThatIsTooDeepForABrowserRunsOnAnAgent(t *testing.T) {
	mostlyBrowses(t)
	needWasm(t)
	probe(t)
	browser := testnet.NewBrowser(t)
	n := testnet.Up(t)
	browser.Volunteer(n.BNS.Site(), "tab")
	n.Await("the tab", browsers(1))

	client := submit(t, n, "-n 1 -act recurse -arg 100000")
	client.Await("recurses deeper than a browser allows")
	n.Host("agent")

	want(t, client.Output(), "1 100000 deep")
}
