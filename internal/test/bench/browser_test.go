//go:build linux

package bench

import (
	"testing"
	"time"

	"github.com/javelin/javelin/internal/test/testnet"
)

// BenchmarkBrowserDelay has one slot in Chromium, which is warm when the job starts.
func BenchmarkBrowserDelay(b *testing.B) {
	const leaf, length = 50 * time.Millisecond, time.Minute
	n := testnet.BNS(b)
	relay := testnet.NewLongRelay(b, 100*time.Millisecond)
	n.StartBroker("--web", relay.Behind).Site()
	testnet.NewBrowser(b).Volunteer("http://"+relay.Address+"/", "tab")
	took := farm(b, n, "-leaves %d -nap %v", int(length/leaf), leaf)
	record(b, row{name: "a browser's slot at 100 ms: share of the time in leaves", javelin: length.Seconds() / took, atLeast: 0.9})
}

// timeDashboard returns the median milliseconds that the page takes to fetch and draw everything.
func timeDashboard(b *testing.B, browser *testnet.Browser, site string) float64 {
	b.Helper()
	browser.Open(site)
	browser.Await(`timeline.querySelectorAll(".lane svg").length === 50`)
	return Median(7, func() float64 {
		browser.Eval(`(latest++, clearTimeout(timer))`)
		time.Sleep(time.Second) // so that the brokers are asked anew
		return number(b, browser.Eval(`await (async began => (await update(() => false), document.body.offsetHeight, performance.now() - began))(performance.now())`))
	})
}
