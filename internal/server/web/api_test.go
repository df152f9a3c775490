package web

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/javelin/javelin/internal/protocol/wire"
)

const first, second = "127.0.0.1:7427", "broker.example:7400"

// rig is the API over brokers whose answers the test writes.
type rig struct {
	t       *testing.T
	tracker tracker
	now     time.Time
}

func newRig(t *testing.T) *rig { return &rig{t: t, now: time.Unix(1_800_000_000, 0)} }

func (r *rig) answer(address, id string, status wire.Status) {
	r.now = r.now.Add(time.Second)
	status.Brokers = []wire.BrokerStatus{{Name: address, ID: id}}
	r.tracker.hear(address, status, r.now)
}

func (r *rig) fallSilent(address string) {
	r.tracker.hear(address, wire.Status{Brokers: []wire.BrokerStatus{{Name: address, Error: "connection refused"}}}, r.now)
}

// body has the fields of all the API's answers.
type body struct {
	status  int
	Error   string
	Total   int
	Cut     bool
	Brokers []wire.BrokerStatus
	Jobs    []wire.JobStatus
	Credits []account
	Hosts   json.RawMessage
	Paused  int `json:"paused_hosts"`
	Slots   int
}

func (r *rig) get(path string) (b body) {
	r.t.Helper()
	d := &dashboard{latest: func() *snapshot { return r.tracker.snapshot(r.now) }}
	mux := http.NewServeMux()
	for route, handle := range d.routes() {
		mux.Handle("/"+route, handle)
	}
	response := httptest.NewRecorder()
	mux.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/"+path, nil))
	if err := json.Unmarshal(response.Body.Bytes(), &b); err != nil {
		r.t.Fatalf("%s: %v in %s", path, err, response.Body)
	}
	b.status = response.Code
	return b
}

func (r *rig) wantJobs(query, want string) {
	r.t.Helper()
	var ids []string
	for _, job := range r.get("jobs?" + query).Jobs {
		ids = append(ids, job.ID)
	}
	if got := strings.Join(ids, " "); got != want {
		r.t.Errorf("jobs?%s: got %q, want %q", query, got, want)
	}
}

func ended(id, broker string, began int64) wire.JobStatus {
	return wire.JobStatus{ID: id, Broker: broker, Program: "fit", State: "done", BeganAt: began}
}

func past(start uint64, jobs ...wire.JobStatus) *wire.History {
	return &wire.History{Jobs: jobs, End: wire.HistoryMark{Start: start, Serial: uint64(len(jobs))}}
}

func TestJobsAreNewestFirstAcrossBrokersWithSearchAndPages(t *testing.T) {
	r := newRig(t)
	thesis := wire.JobStatus{ID: "THESIS27", Broker: first, Name: "Thesis", Number: 2, State: "done", BeganAt: 1, Kept: true}
	running := wire.JobStatus{ID: "r", Broker: second, Researcher: "ada", Owner: "ab27cd", Client: "vm-ab27", State: "running", BeganAt: 2}
	spoilt := ended("c", first, 5)
	spoilt.Failures = 3
	r.answer(first, "1", wire.Status{Jobs: []wire.JobStatus{thesis}, History: past(1, ended("a", first, 3), spoilt)})
	r.answer(second, "2", wire.Status{Jobs: []wire.JobStatus{running}, History: past(1, ended("b", second, 4))})
	for query, want := range map[string]string{
		"":                          "r c b a THESIS27",
		"offset=1&limit=2":          "c b",
		"offset=9":                  "",
		"search=thesis+%232":        "THESIS27",
		"search=ADA":                "r",
		"search=failed":             "c",
		"search=27":                 "",
		"search=fit+broker.example": "b",
	} {
		r.wantJobs(query, want)
	}
	if page := r.get("jobs?search=fit&limit=1"); page.Total != 3 {
		t.Errorf("the total is %d", page.Total)
	}
	for path, status := range map[string]int{"jobs/a": 200, "jobs/z": 404, "jobs?limit=0": 400, "jobs?search=" + strings.Repeat("x", 201): 400} {
		if got := r.get(path); got.status != status || (got.Error == "") != (status == 200) {
			t.Errorf("%s: %+v", path, got)
		}
	}
}

func TestAHistoryIsFollowedByItsNewsAndReadAnewAfterARestart(t *testing.T) {
	r := newRig(t)
	r.answer(first, "1", wire.Status{History: past(7, ended("a", first, 1))})
	if mark := *r.tracker.question(first, r.now).History; mark != (wire.HistoryMark{Start: 7, Serial: 1}) {
		t.Errorf("it asks from %+v", mark)
	}
	r.answer(first, "1", wire.Status{History: past(7, ended("b", first, 2))})
	r.wantJobs("", "b a")
	r.answer(first, "1", wire.Status{History: past(8, ended("restored", first, 1))})
	r.wantJobs("", "restored")

	for range 2 {
		r.answer(second, "2", wire.Status{Recent: []wire.JobStatus{ended("of-release-1", second, 0)}})
	}
	r.wantJobs("", "restored of-release-1")
}

func TestADeadBrokerIsShownWithItsJobsAndCreditForADay(t *testing.T) {
	r := newRig(t)
	r.answer(first, "1", wire.Status{Credits: []wire.Account{{ID: "h", Seconds: 1}}})
	r.answer(second, "2", wire.Status{
		Hosts:   []wire.HostStatus{{Slots: 4}},
		Jobs:    []wire.JobStatus{{ID: "r", Broker: second, State: "running", SecondsLeft: 9}},
		History: past(1, ended("a", second, 1)),
		Credits: []wire.Account{{ID: "h", Seconds: 2}},
	})
	r.fallSilent(second)
	r.tracker.forget([]string{first}, r.now.Add(rememberFor))
	n := r.get("network")
	if len(n.Brokers) != 2 || n.Brokers[1].Error == "" || n.Brokers[1].SeenAt != r.now.UnixMilli() || n.Slots != 0 || len(n.Jobs) != 0 || n.Credits[0].Seconds != 3 {
		t.Errorf("the network is %+v", n)
	}
	if jobs := r.get("jobs").Jobs; len(jobs) != 2 || !jobs[0].Stale || jobs[0].SecondsLeft != 0 || jobs[1].Stale {
		t.Errorf("the jobs are %+v", jobs)
	}
	for _, part := range []string{"timeline", "logs"} {
		if got := r.get("jobs/a/" + part); got.status != http.StatusBadGateway || !strings.Contains(got.Error, "connection refused") {
			t.Errorf("its %s: %+v", part, got)
		}
	}

	r.tracker.forget([]string{first}, r.now.Add(rememberFor+time.Second))
	if n := r.get("network"); len(n.Brokers) != 1 || n.Credits[0].Seconds != 1 {
		t.Errorf("a day later the network is %+v", n)
	}
}

func TestABrokerAtANewAddressCountsOnce(t *testing.T) {
	r := newRig(t)
	credit := wire.Status{Credits: []wire.Account{{ID: "h", Seconds: 1}}}
	r.answer(first, "same", credit)
	r.fallSilent(first)
	r.answer(second, "same", credit)
	r.tracker.forget([]string{second}, r.now)
	if n := r.get("network"); len(n.Brokers) != 1 || n.Brokers[0].Name != second || n.Credits[0].Seconds != 1 {
		t.Errorf("the network is %+v", n)
	}
}

func TestAJobIsNotSaidToBeMissingWhileABrokerIsUnheard(t *testing.T) {
	r := newRig(t)
	r.fallSilent(first)
	r.tracker.forget([]string{first}, r.now)
	if got := r.get("jobs/a"); got.status != http.StatusBadGateway {
		t.Errorf("got %+v", got)
	}
}

func TestHostsAreFoundByWhatPeopleCallThemAndPausedOnesAreListed(t *testing.T) {
	r := newRig(t)
	r.answer(first, "1", wire.Status{
		Hosts: []wire.HostStatus{
			{Name: "node-27-abcd", ID: "abcdef", Broker: first, Platform: "linux/amd64", Slots: 2},
			{Name: "node-3-27e4", ID: "27e4aa", Broker: first, Platform: "linux/amd64", Slots: 2},
		},
		Paused: []wire.HostStatus{{Name: "node-64-0000", ID: "000000", Broker: first, Platform: "wasip1/wasm", Slots: 8, Pause: wire.PausedOnBattery, Frozen: 3}},
	})
	for search, want := range map[string]int{
		"": 3, "27": 1, "64": 1, "NODE-27": 1, "27e4": 1, "node-3-27e4": 1, "linux": 2, "amd64": 2, "linux/amd64": 2,
		"paused": 1, first: 3, "127.0.0.1": 3, ":7427": 3, "node linux": 2,
	} {
		if got := r.get("hosts?search=" + url.QueryEscape(search)); got.Total != want {
			t.Errorf("%q finds %s", search, got.Hosts)
		}
	}
	if paused := string(r.get("hosts?search=paused").Hosts); !strings.Contains(paused, `"paused":"on battery","frozen":3`) {
		t.Errorf("the paused host is %s", paused)
	}
	if n := r.get("network"); string(n.Hosts) != "2" || n.Slots != 4 || n.Paused != 1 {
		t.Errorf("the network is %+v", n)
	}
}

func TestAllCreditCanBePagedAndSearchedAndALargeBookIsAskedForSeldom(t *testing.T) {
	r := newRig(t)
	var accounts []wire.Account
	for i := range askedCredit {
		accounts = append(accounts, wire.Account{ID: fmt.Sprint(i), Name: fmt.Sprintf("host%d!", i), Seconds: float64(askedCredit - i)})
	}
	r.answer(first, "1", wire.Status{Credits: accounts})
	if r.tracker.question(first, r.now.Add(time.Second)).Credits != 0 || r.tracker.question(first, r.now.Add(time.Minute)).Credits == 0 {
		t.Error("the credit is asked for at the wrong times")
	}
	r.answer(first, "1", wire.Status{})
	if page := r.get("credits?offset=20&limit=20"); page.Total != askedCredit || !page.Cut || len(page.Credits) != 20 || page.Credits[0].Rank != 21 {
		t.Errorf("the second page is %+v", page)
	}
	if found := r.get("credits?search=host300!").Credits; len(found) != 1 || found[0].Rank != 301 {
		t.Errorf("the search finds %+v", found)
	}
	if top := r.get("network").Credits; len(top) != shownCredit {
		t.Errorf("the network has %d accounts", len(top))
	}
}
