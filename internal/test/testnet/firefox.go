package testnet

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os/exec"
	"testing"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
)

// startGeckodriver returns the driver's URL, and what to ask of it for a Firefox that reaches only loopback.
func startGeckodriver(t testing.TB) (url string, capabilities Object) {
	t.Helper()
	firefox, noBrowser := exec.LookPath("firefox-esr")
	if noBrowser != nil {
		firefox, noBrowser = exec.LookPath("firefox")
	}
	driver, noDriver := exec.LookPath("geckodriver")
	if noBrowser != nil || noDriver != nil {
		Skip(t, "tests in Firefox need firefox-esr or firefox, and geckodriver")
	}
	deadEnd := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(deadEnd.Close)
	proxy := netip.MustParseAddrPort(deadEnd.Listener.Addr().String())

	cmd := exec.Command(driver, "--host", "127.0.0.1", "--port", "0", "--websocket-port", "0")
	// A released Firefox ignores services.settings.server without the first.
	cmd.Env = []string{"MOZ_REMOTE_SETTINGS_DEVTOOLS=1", "MOZ_CRASHREPORTER_DISABLE=1"}
	url = runDriver(t, cmd, `Listening on 127\.0\.0\.1:(\d+)\n`)
	options := Object{"binary": firefox, "args": []string{"-headless"}, "prefs": firefoxPreferences(proxy)}
	return url, Object{"webSocketUrl": true, "moz:firefoxOptions": options}
}

// firefoxPreferences turn off Firefox's own traffic, and send whatever is left to a proxy that passes nothing on.
// Firefox never uses a proxy for loopback.
func firefoxPreferences(proxy netip.AddrPort) Object {
	return Object{
		"network.proxy.type":            1,
		"network.proxy.http":            proxy.Addr().String(),
		"network.proxy.http_port":       proxy.Port(),
		"network.proxy.ssl":             proxy.Addr().String(),
		"network.proxy.ssl_port":        proxy.Port(),
		"network.proxy.no_proxies_on":   InsecureName,
		"network.proxy.allow_bypass":    false,
		"network.proxy.failover_direct": false,
		// No name server is asked, by either protocol.
		"network.dns.forceResolve":       "127.0.0.1",
		"network.dns.native_https_query": false,
		"network.trr.mode":               5,

		"app.normandy.enabled":                       false,
		"app.update.disabledForTesting":              true,
		"browser.newtabpage.enabled":                 false,
		"browser.region.network.url":                 "",
		"browser.safebrowsing.malware.enabled":       false,
		"browser.safebrowsing.phishing.enabled":      false,
		"datareporting.healthreport.uploadEnabled":   false,
		"datareporting.policy.dataSubmissionEnabled": false,
		"datareporting.usage.uploadEnabled":          false,
		"dom.push.connection.enabled":                false,
		"dom.security.https_first":                   false,
		"extensions.getAddons.cache.enabled":         false,
		"extensions.systemAddon.update.enabled":      false,
		"extensions.update.enabled":                  false,
		"media.gmp-manager.updateEnabled":            false,
		"network.captive-portal-service.enabled":     false,
		"network.connectivity-service.enabled":       false,
		"security.OCSP.enabled":                      0,
		"services.settings.server":                   "data:,#remote-settings-dummy/v1",
		"toolkit.telemetry.unified":                  false,

		// Spare processes would only take the tests' cores.
		"dom.ipc.processPrelaunch.enabled": false,
	}
}

// evalInFirefox awaits a promise of text among the page's own scripts. The older protocol would hide their constants from it.
func (b *Browser) evalInFirefox(promise string) string {
	b.t.Helper()
	var outcome struct {
		Result           struct{ Value string }
		ExceptionDetails *struct{ Text string }
	}
	b.bidi("script.evaluate", Object{"expression": promise, "target": Object{"context": b.Tab()}, "awaitPromise": true}, &outcome)
	if outcome.ExceptionDetails != nil {
		b.t.Fatalf("%s: %s", promise, outcome.ExceptionDetails.Text)
	}
	return outcome.Result.Value
}

// bidi sends a command of WebDriver BiDi, which can do what the older protocol can't, such as make a page narrower than any window.
func (b *Browser) bidi(method string, parameters Object, result any) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	conn, _, err := websocket.Dial(ctx, b.bidiURL, nil) //nolint:bodyclose // the connection owns the body
	if err != nil {
		b.t.Fatal(err)
	}
	defer conn.CloseNow() //nolint:errcheck // the answer has come
	conn.SetReadLimit(-1)
	if err := wsjson.Write(ctx, conn, Object{"id": 1, "method": method, "params": parameters}); err != nil {
		b.t.Fatal(err)
	}
	answer := struct {
		Type, Message string
		Result        any
	}{Result: result}
	err = wsjson.Read(ctx, conn, &answer)
	if err != nil || answer.Type != "success" {
		b.t.Fatalf("%s: %v %s", method, err, answer.Message)
	}
}
