//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/test/testnet"
	"github.com/javelin/javelin/internal/ui/pages"
)

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return value
}

// awaitAPI returns the first answer of a dashboard's API that matches a pattern.
func awaitAPI(t *testing.T, server *testnet.Process, path, pattern string) (body string) {
	t.Helper()
	defer func() {
		if t.Failed() {
			t.Log(path, "gives", body)
		}
	}()
	testnet.Until(t, path+" with "+pattern, func() bool {
		_, body = get(t, http.DefaultClient, server.Site()+"api/v1/"+path)
		return regexp.MustCompile(pattern).MatchString(body)
	})
	return body
}

func readReport(t *testing.T, path string) pages.Report {
	t.Helper()
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return decode[pages.Report](t, regexp.MustCompile(`application/json">(.*)</script>`).FindStringSubmatch(string(page))[1])
}

func TestJobsAndTheirReportsOutlastSmallJobsAndARestore(t *testing.T) {
	t.Parallel()
	n := testnet.BNS(t)
	broker := n.NewBroker()
	n.Host("worker")
	r := newResearcher(t, n.Invite("client"))
	r.items("-job thesis a corrupt b").Fails("corrupt input")
	r.probe("-job whole -n 5 -sleep 2ms").Output()
	r.probe("-jobs 12 -act print").Output()
	r.probe("-mode map -n 16 -act error").Fails("no luck")
	broker.Signal(syscall.SIGTERM)
	broker.Wait()
	backup := filepath.Join(t.TempDir(), "backup")
	testnet.Javelin(t, "backup", "--dir", broker.Dir, backup).Output()
	if err := os.RemoveAll(broker.Dir); err != nil {
		t.Fatal(err)
	}
	testnet.Javelin(t, "restore", "--dir", broker.Dir, backup).Output()
	broker.Restart()
	broker.Await("broker registered")

	t.Log("the dashboard and the researcher's command list the same jobs")
	shown := decode[struct{ Jobs []wire.JobStatus }](t, awaitAPI(t, n.BNS, "jobs", `"total":15,`)).Jobs
	listed := decode[[]wire.JobStatus](t, r.javelin("jobs --history --json").Output())
	for i, job := range shown {
		if other := listed[len(listed)-1-i]; other.ID != job.ID || other.State != job.State || other.EndedAt != job.EndedAt || job.EndedAt < job.BeganAt {
			t.Fatalf("the dashboard has %+v, and the command %+v", job, other)
		}
	}
	spoilt, small, whole, thesis := shown[0], shown[1], shown[13], shown[14]
	wantMatch(t, r.javelin("jobs").Output(), `^JOB.*\n`+thesis.ID+` +thesis #1 .*\n`+whole.ID+`.*$`)
	want(t, newResearcher(t, n.Invite("client")).javelin("jobs --history").Output(), "No jobs.")
	r.javelin("jobs --history thesis").Fails("no job's name")

	t.Log("each job has its parts")
	for path, pattern := range map[string]string{
		thesis.ID + "/tasks":               `"total":3,.*"index":1,"item":"{\\"Text\\":\\"corrupt\\"}","state":"failed","host":"worker-.*"index":2,.*"done"`,
		thesis.ID + "/tasks?search=failed": `"total":1,`,
		thesis.ID + "/failures":            `"total":1,.*corrupt input.*"index":1`,
		thesis.ID + "/logs":                `computing corrupt[^}]*"among":\[`,
		thesis.ID + "/timeline":            `"host":"worker-`,
		small.ID + "/logs":                 `"host":"worker-[^}]*"text":"`,
		spoilt.ID + "/failures?limit=1":    `"total":16,.*no luck`,
	} {
		awaitAPI(t, n.BNS, "jobs/"+path, pattern)
	}

	t.Log("a run that attaches again reports the job as it was")
	path := filepath.Join(t.TempDir(), "report.html")
	r.probe("-job whole -n 5 -sleep 2ms -invite " + n.Invite("client") + " -report " + path).Output()
	report := readReport(t, path)
	job := report.Jobs[0]
	if job.Name != "whole" || job.ID != whole.ID || job.Outcome != pages.Done || job.Error != "" || job.Timeline == nil ||
		job.BeganAt != whole.BeganAt || job.EndedAt != whole.EndedAt || report.SavedAt < job.EndedAt {
		t.Errorf("the report has %+v of %+v", job, whole)
	}
	wantMatch(t, job.Summary, fmt.Sprintf(`^5 pieces in %v on 1 host; `, time.Duration(whole.EndedAt-whole.BeganAt)*time.Millisecond))
	wantMatch(t, report.Command, `-job whole -n 5 -sleep 2ms -invite `)
	if strings.Contains(report.Command, n.Invite("client")) {
		t.Error("the report has the invite")
	}
}

func TestTheDashboardShowsTheJobsOfABrokerOfReleaseOne(t *testing.T) {
	first, _ := bothReleases(t)
	n := testnet.BNS(t)
	n.With(first.Javelin).NewBroker()
	n.Host("worker")
	submit(t, n, "-mode map -act error -at 3").Fails("no luck")
	job := decode[struct{ Jobs []wire.JobStatus }](t, awaitAPI(t, n.BNS, "jobs", `"total":1,.*"state":"done"`)).Jobs[0]
	awaitAPI(t, n.BNS, "jobs/"+job.ID+"/failures", `no luck`)
	awaitAPI(t, n.BNS, "jobs/"+job.ID+"/timeline", `"host":"worker-`)
	want(t, testnet.Javelin(t, "jobs", "--history", "--dir", n.Dir).Output(), "No jobs.")
}
