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

// Browser is a headless browser, driven by the WebDriver protocol. It can reach only loopback, and accepts any certificate.
type Browser struct {
	Kind BrowserKind
	t    testing.TB
	url  string
	// bidiURL is where Firefox takes the commands of WebDriver BiDi.
	bidiURL string
}

// BrowserKind is a make of browser.
type BrowserKind string

// The browsers that the pages are tested in.
const (
	Chromium BrowserKind = "chromium"
	Firefox  BrowserKind = "firefox"
)

// InsecureName leads to loopback, but the browser doesn't take it for this machine.
const InsecureName = "insecure.test"

// Object is a command's parameters.
type Object = map[string]any

// InEachBrowser runs a test in a new browser of each kind, as subtests, one after the other.
func InEachBrowser(t *testing.T, test func(t *testing.T, browser *Browser)) {
	t.Helper()
	for _, kind := range []BrowserKind{Chromium, Firefox} {
		t.Run(string(kind), func(t *testing.T) { test(t, kind.Start(t)) })
	}
}

// NewBrowser starts a Chromium that ends with the test.
func NewBrowser(t testing.TB) *Browser {
	t.Helper()
	return Chromium.Start(t)
}

// Start starts a browser that ends with the test.
func (kind BrowserKind) Start(t testing.TB) *Browser {
	t.Helper()
	startDriver := startChromedriver
	if kind == Firefox {
		startDriver = startGeckodriver
	}
	driverURL, capabilities := startDriver(t)
	capabilities["acceptInsecureCerts"] = true

	b := &Browser{Kind: kind, t: t, url: driverURL + "/session"}
	var session struct {
		SessionID    string
		Capabilities struct{ WebSocketURL string }
	}
	b.request(http.MethodPost, "", Object{"capabilities": Object{"alwaysMatch": capabilities}}, &session)
	b.url += "/" + session.SessionID
	b.bidiURL = session.Capabilities.WebSocketURL
	t.Cleanup(func() { b.request(http.MethodDelete, "", Object{}, nil) })
	return b
}

// runDriver starts a WebDriver server with a home of its own, and returns its URL. The pattern finds the port in its output.
func runDriver(t testing.TB, cmd *exec.Cmd, portPattern string) (url string) {
	t.Helper()
	scratch, err := os.MkdirTemp("", "browser") //nolint:usetesting // a test's own folder has too long a name for Chromium's sockets
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(scratch) })
	for _, folder := range []string{"HOME", "TMPDIR", "XDG_CONFIG_HOME", "XDG_CACHE_HOME"} {
		cmd.Env = append(cmd.Env, folder+"="+scratch)
	}
	driver := Start(t, cmd)
	announcement := regexp.MustCompile(portPattern)
	var port []string
	Until(t, "the port of "+cmd.Path, func() bool {
		port = announcement.FindStringSubmatch(driver.Stdout())
		return port != nil || !driver.Running()
	})
	if port == nil {
		t.Fatalf("%s has ended", cmd.Path)
	}
	return "http://127.0.0.1:" + port[1]
}

// Do sends a command, such as "/url".
func (b *Browser) Do(command string, parameters Object) {
	b.t.Helper()
	b.request(http.MethodPost, command, parameters, nil)
}

// Eval returns a JavaScript expression's value in the page, as text.
func (b *Browser) Eval(expression string) (value string) {
	b.t.Helper()
	promise := "(async () => String(" + expression + "))()"
	if b.Kind == Firefox {
		return b.evalInFirefox(promise)
	}
	b.request(http.MethodPost, "/execute/sync", Object{"script": "return " + promise, "args": []int{}}, &value)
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
