package testnet

import (
	"os"
	"os/exec"
	"testing"
)

// startChromedriver returns the driver's URL, and what to ask of it for a Chromium that reaches only loopback.
func startChromedriver(t testing.TB) (url string, capabilities Object) {
	t.Helper()
	chromium, noBrowser := exec.LookPath("chromium")
	driver, noDriver := exec.LookPath("chromedriver")
	if noBrowser != nil || noDriver != nil {
		Skip(t, "tests in Chromium need chromium and chromedriver")
	}
	flags := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--disable-dev-shm-usage", "--no-first-run", "--no-proxy-server", "--disable-sync",
		"--disable-background-networking", "--disable-component-update", "--host-resolver-rules=MAP " + InsecureName + " 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
	}
	if os.Geteuid() == 0 {
		flags = append(flags, "--no-sandbox") // or it won't start
	}
	url = runDriver(t, exec.Command(driver, "--port=0"), `successfully on port (\d+)\.`)
	return url, Object{"goog:chromeOptions": Object{"binary": chromium, "args": flags}}
}

// DevTools sends a command of Chromium's own protocol.
func (b *Browser) DevTools(command string, parameters Object) {
	b.t.Helper()
	b.Do("/goog/cdp/execute", Object{"cmd": command, "params": parameters})
}
