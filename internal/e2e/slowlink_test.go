//go:build unix

package e2e

import (
	"strconv"
	"testing"

	"github.com/javelin/javelin/internal/test/testnet"
)

// slowRate is 880 kbit/s. What is left of the probe after the pause then takes longer than the usual timeout of the heartbeat.
const slowRate = 110_000

// checkASlowLink is a part of TestTheVolunteersPage.
func checkASlowLink(t *testing.T, browser *testnet.Browser) {
	n := testnet.Up(t, "--web-public")
	link := testnet.NewSlowLink(t, n.BNS.Site(), slowRate)
	browser.Volunteer(link.Site, "far")
	awaitState(browser, "Ready")
	recordStates(browser)
	// The page itself presses Pause, since a busy test could miss the moment.
	browser.Eval(`new MutationObserver((_, observer) => {
		if (!(document.querySelector("#now progress")?.position > 0.2)) return;
		observer.disconnect();
		window.saidMidway = byId("now").innerText;
		start.click();
	}).observe(byId("now"), {attributes: true, subtree: true})`)

	t.Log("a download is shown, goes on after a pause, and outlasts the heartbeat's timeout")
	before := link.Received()
	client := submit(t, n, "-n 4")
	awaitState(browser, "Paused")
	wantMatch(t, browser.Eval(`saidMidway`), `Downloading the program: 0\.\d MB of \d\.\d MB`)
	browser.Eval(`start.click()`)
	want(t, client.Output(), "4")
	wantMatch(t, browser.Eval(`states`), `^((Waiting|Starting),)*Downloading,Paused,Connecting,((Ready|Waiting|Starting),)*Downloading,Starting`)
	size, _ := strconv.Atoi(browser.Eval(`Download.latest.size`))
	received := link.Received() - before
	browser.Await(`await keptProgram(Download.latest.hash)`)
	unpacked, _ := strconv.Atoi(browser.Eval(`(await keptProgram(Download.latest.hash)).byteLength`))
	t.Logf("a program of %d bytes, or %d when packed, took %d on the wire", unpacked, size, received)
	if received < size || received > size*115/100 || size > unpacked/2 {
		t.Error("the program should be packed to less than half, and be sent just once")
	}

	wantNoDownload := func(after string) {
		t.Helper()
		before := link.Received()
		want(t, submit(t, n, "-n 4").Output(), "4")
		if received := link.Received() - before; received > size/10 {
			t.Errorf("after %s, a job took %d bytes", after, received)
		}
	}
	browser.Eval(`start.click()`)
	n.Await("the pause", browsers(0))
	browser.Eval(`start.click()`)
	wantNoDownload("Resume")
	browser.Volunteer(link.Site, "far")
	wantNoDownload("a new visit")
}

// checkTheCachesLimits is a part of TestTheVolunteersPage. It needs that page open.
func checkTheCachesLimits(t *testing.T, browser *testnet.Browser) {
	browser.Eval(`(pause(), window.keptNames = async () => (await (await caches.open(programCache)).keys()).map(({url}) => url.split("/").pop()))`)

	t.Log("a copy that unpacks to other bytes than its name says isn't used")
	hash := browser.Eval(`(await keptNames())[0]`)
	browser.Eval(`await keepProgram("` + hash + `", await new Response(new Blob(["other"]).stream().pipeThrough(new CompressionStream("gzip"))).blob())`)
	want(t, browser.Eval(`await keptProgram("`+hash+`")`), "null")

	t.Log("the programs that were used longest ago make room, by their number and by their size")
	browser.Eval(`await (async () => { for (const name of "abcdefghbij") await keepProgram(name, new Blob([name])); })()`)
	want(t, browser.Eval(`await keptNames()`), "d,e,f,g,h,b,i,j")
	browser.Eval(`await keepProgram("large", new Blob([new Uint8Array(mostKeptBytes - 2)]))`)
	want(t, browser.Eval(`await keptNames()`), "i,j,large")
}
