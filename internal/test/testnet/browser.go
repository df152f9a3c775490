package testnet

import (
	"bytes"
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"testing"
)

// Browser is a headless Chromium, driven by the WebDriver protocol. It can reach only loopback.
type Browser struct {
	t   testing.TB
	url string
}

// InsecureName leads to loopback, but the browser doesn't take it for this machine.
const InsecureName = "insecure.test"

// Object is a command's parameters.
type Object = map[string]any

// NewBrowser starts a browser that ends with the test.
func NewBrowser(t testing.TB) *Browser {
	t.Helper()
	chromium, noBrowser := exec.LookPath("chromium")
	if _, noDriver := exec.LookPath("chromedriver"); noBrowser != nil || noDriver != nil {
		Skip(t, "tests in a browser need chromium and chromedriver")
	}
	scratch, err := os.MkdirTemp("", "browser") //nolint:usetesting // a test's own folder has too long a name for Chromium's sockets
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(scratch) })
	cmd := exec.Command("chromedriver", "--port=0")
	cmd.Env = []string{"TMPDIR=" + scratch, "XDG_CONFIG_HOME=" + scratch, "XDG_CACHE_HOME=" + scratch}
	driver := Start(t, cmd)
	b := &Browser{t: t}
	Until(t, "chromedriver's port", func() bool {
		port := regexp.MustCompile(`successfully on port (\d+)\.`).FindStringSubmatch(driver.Stdout())
		if port != nil {
			b.url = "http://127.0.0.1:" + port[1] + "/session"
		}
		return port != nil
	})
	flags := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--disable-dev-shm-usage", "--no-first-run", "--no-proxy-server", "--disable-sync",
		"--disable-background-networking", "--disable-component-update", "--host-resolver-rules=MAP " + InsecureName + " 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
	}
	if os.Geteuid() == 0 {
		flags = append(flags, "--no-sandbox") // or it won't start
	}
	var session struct{ SessionID string }
	b.request(http.MethodPost, "", Object{"capabilities": Object{"alwaysMatch": Object{"goog:chromeOptions": Object{"binary": chromium, "args": flags}}}}, &session)
	b.url += "/" + session.SessionID
	t.Cleanup(func() { b.request(http.MethodDelete, "", Object{}, nil) })
	return b
}

// Do sends a command, such as "/url".
func (b *Browser) Do(command string, parameters Object) {
	b.t.Helper()
	b.request(http.MethodPost, command, parameters, nil)
}

// Eval returns a JavaScript expression's value in the page, as text.
func (b *Browser) Eval(expression string) (value string) {
	b.t.Helper()
	b.request(http.MethodPost, "/execute/sync", Object{"script": "return (async () => String(" + expression + "))()", "args": []int{}}, &value)
	return value
}

func (b *Browser) request(method, path string, parameters Object, value any) {
	b.t.Helper()
	body, _ := json.Marshal(parameters) // of strings, numbers and lists
	if method == http.MethodGet {
		body = nil
	}
	request, err := http.NewRequest(method, b.url+path, bytes.NewReader(body))
	if err != nil {
		b.t.Fatal(err)
	}
	response, err := (&http.Client{Timeout: patience}).Do(request)
	if err != nil {
		b.t.Fatal(err)
	}
	defer response.Body.Close()
	var reply struct{ Value json.RawMessage }
	err = json.NewDecoder(response.Body).Decode(&reply)
	if err == nil && value != nil {
		err = json.Unmarshal(reply.Value, value)
	}
	if err != nil || response.StatusCode != http.StatusOK {
		b.t.Fatalf("%s: %v %s", path, err, reply.Value)
	}
}
