//go:build unix

package e2e

import (
	"crypto/x509"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/javelin/javelin/internal/test/testnet"
)

const (
	markup        = "<img/src=x/id=injected>"
	fitsTheScreen = `document.documentElement.scrollWidth <= document.documentElement.clientWidth`
)

func TestTheDashboardAndAReport(t *testing.T) {
	mostlyBrowses(t)
	probe(t)
	if testnet.All() {
		testnet.InEachBrowser(t, watchAJobAndReadItsReport)
	} else {
		watchAJobAndReadItsReport(t, testnet.NewBrowser(t))
	}
}

func watchAJobAndReadItsReport(t *testing.T, browser *testnet.Browser) {
	n := testnet.Up(t, "--web-proxy", "--max-hosts", "1")
	n.Host(markup)
	n.StartBroker("--secondary").Await("lending hosts")
	victim := n.Host("victim")
	browser.Open(n.BNS.Site())
	browser.Await(`document.activeElement.id === "key"`)
	browser.Press("wrong" + testnet.Enter)
	browser.Await(`!byId("wrong-key").hidden && views.hidden`)
	key, _ := os.ReadFile(filepath.Join(n.Dir, "web-1.key"))
	browser.Press(strings.Repeat(testnet.Backspace, len("wrong")) + strings.TrimSpace(string(key)) + testnet.Enter)
	browser.Await(`picture.innerText.includes("1 of 1 host") && picture.querySelectorAll(".secondaries .node").length === 1`)

	report := filepath.Join(t.TempDir(), "report.html")
	submit(t, n, "-mode map -act error -at 3").Fails("no luck")
	client := submit(t, n, "-n 8000 -sleep 10ms -report "+report)
	browser.Await(`/a second.*left.*Slowest pieces/s.test(jobs.innerText) && timeline.querySelectorAll(".lane svg").length === 2`)
	freezeMidway(t, n, victim, "victim")
	victim.Kill()
	const marks = `["work", "steal", "death"].every(kind => document.querySelector(".lane ." + kind + "[d^=M]"))`
	browser.Await(marks)
	finish(n)
	want(t, client.Output(), "8000")
	browser.Await(`credit.innerText.includes("` + markup + `") && hosts.innerText.includes("` + markup + `") && !jobs.innerText.includes("running")`)

	t.Log("from the keyboard: the earlier job's errors and timeline, which an update leaves open and in focus")
	browser.Eval(`jobs.querySelector("button").focus()`)
	browser.Press(testnet.Tab + testnet.Tab + testnet.Enter + testnet.Tab + testnet.Enter)
	browser.Await(`jobs.querySelectorAll("button")[1].ariaPressed === "true" && jobs.innerText.includes("Do: no luck") && document.activeElement.tagName === "SUMMARY"`)
	browser.Press(testnet.Tab + "MANY")
	browser.Await(`hosts.querySelectorAll("tbody tr").length === 1`)
	submit(t, n, "-mode share -act read -n 1 -arg "+inputFile(t, 1<<20)).Output()
	browser.Await(`/Data\s+0 B\s+1 MiB/.test(byId("traffic").innerText)`)
	browser.Resize(360, 700, true)
	want(t, browser.Eval(`[`+fitsTheScreen+`, byId("injected")]`), "true,")

	browser.Open("file://" + report)
	browser.Await(marks + ` && jobs.innerText.includes("8,000 pieces") && jobs.innerText.includes("` + markup + `") && !byId("injected")`)
	submit(t, n, "-report "+filepath.Join(report, "below")).Fails("-report.*such as report.html")
}

func TestAReportHasFailedPiecesAndJobsThatWereLeft(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	embedded(t, "-mode map -act error -at 3 -report "+dir+"/failed").Fails("no luck")
	left := embedded(t, "-n 1 -act spin -report "+dir+"/left")
	left.Await("spinning")
	left.Signal(syscall.SIGINT)
	left.Fails("interrupted")
	for name, part := range map[string]string{"failed": "1 piece failed; the first was {Lo:3", "left": "left this job before its end"} {
		if page, err := os.ReadFile(filepath.Join(dir, name)); !strings.Contains(string(page), part) {
			t.Errorf("the report %q lacks %q (%v)", name, part, err)
		}
	}
}

func get(t *testing.T, client *http.Client, url string, headers ...string) (status int, body string) {
	t.Helper()
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
		if headers[i] == "Host" {
			request.Host = headers[i+1]
		}
	}
	response, err := client.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}

func TestOnlyTheOperatorSeesTheOperatorsViews(t *testing.T) {
	t.Parallel()
	// The test server's certificate is one that its client trusts.
	secure, dir := httptest.NewTLSServer(nil), t.TempDir()
	defer secure.Close()
	pair := secure.TLS.Certificates[0]
	private, _ := x509.MarshalPKCS8PrivateKey(pair.PrivateKey)
	for name, der := range map[string][]byte{"CERTIFICATE": pair.Certificate[0], "PRIVATE KEY": private} {
		if err := os.WriteFile(filepath.Join(dir, name), pem.EncodeToMemory(&pem.Block{Type: name, Bytes: der}), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	n := testnet.BNS(t, "--web-cert", filepath.Join(dir, "CERTIFICATE"), "--web-cert-key", filepath.Join(dir, "PRIVATE KEY"))
	local, proxied := n.BNS.Site(), n.NewBroker("--web-proxy")
	key, _ := os.ReadFile(filepath.Join(proxied.Dir, "web-1.key"))
	bearer := "Bearer " + strings.TrimSpace(string(key))
	for _, c := range []struct {
		url     string
		headers []string
		status  int
	}{
		{local + "api/v1/network", nil, 200},
		{local + "api/v1/network", []string{"X-Forwarded-For", "192.0.2.1"}, 401},
		{local + "api/v1/hosts", []string{"Host", "rebound.example"}, 401},
		{local + "api/v1/hosts?limit=all", nil, 400},
		{local + "api/v1/jobs/none/timeline", nil, 404},
		{local + "volunteer", nil, 404},
		{proxied.Site() + "api/v1/network", nil, 401},
		{proxied.Site() + "api/v1/jobs", nil, 401},
		{proxied.Site() + "api/v1/jobs/none/logs", nil, 401},
		{proxied.Site() + "api/v1/credits", nil, 401},
		{proxied.Site() + "metrics", []string{"Authorization", "Bearer "}, 401},
		{proxied.Site() + "metrics", []string{"Authorization", bearer}, 200},
		{proxied.Site() + "metrics", []string{"Authorization", "b" + bearer[1:]}, 200},
		{proxied.Site() + "readyz", nil, 200},
	} {
		if status, body := get(t, secure.Client(), c.url, c.headers...); status != c.status {
			t.Errorf("%s with %q: %d %s", c.url, c.headers, status, body)
		}
	}
	n.BNS.Signal(syscall.SIGSTOP)
	testnet.Until(t, "a broker that shows itself, with its name service frozen", func() bool {
		_, body := get(t, secure.Client(), proxied.Site()+"api/v1/network", "Authorization", bearer)
		return strings.Contains(body, `"name":"`+proxied.Listen) && strings.Count(body, `"error"`) == 1
	})
	n.BNS.Kill()
	if !strings.HasPrefix(local, "https:") || strings.Contains(proxied.Stderr()+proxied.Stdout(), bearer[7:]) {
		t.Error("no HTTPS, or the key is in the log")
	}
}

func TestPromtoolAcceptsEachRolesMetrics(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("promtool"); err != nil {
		testnet.Skip(t, "checking the metrics needs promtool")
	}
	n := testnet.Up(t)
	host := n.Host("h", "--slots", "2")
	client := submit(t, n, "-n 100000 -sleep 1ms -web 127.0.0.1:0")
	testnet.Until(t, "a steal", func() bool {
		return n.BNS.Metric(`javelin_broker_steals_total{outcome="taken",policy="probabilistic"}`) > 0
	})
	for _, p := range []*testnet.Process{n.BNS, host, client} {
		site := p.Await(`(http://\S+/)metrics`)[1]
		_, page := get(t, http.DefaultClient, site+"metrics")
		check := exec.Command("promtool", "check", "metrics")
		check.Stdin = strings.NewReader(page)
		testnet.Start(t, check).Output()
		if _, health := get(t, http.DefaultClient, site+"healthz"); health != "ok\n" || !strings.Contains(page, "\njavelin_") {
			t.Errorf("%s: %s\n%s", site, health, page)
		}
	}
	n.BNS.Kill()
	testnet.Until(t, "a host that isn't ready", func() bool {
		status, _ := get(t, http.DefaultClient, host.Await(`(http://\S+/)metrics`)[1]+"readyz")
		return status == http.StatusServiceUnavailable
	})
}
