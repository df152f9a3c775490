package history

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/javelin/javelin/internal/protocol/activity"
	"github.com/javelin/javelin/internal/protocol/wire"
)

func record(id, program string) *Record {
	return &Record{
		JobDetail: wire.JobDetail{
			Status:   wire.JobStatus{ID: id, Program: program, Owner: "ada", State: "done", BeganAt: 1, EndedAt: 2},
			Failures: []wire.PieceError{{Cause: "two\nlines"}},
			Text:     []wire.HostText{{Host: "h", Text: "<hello>\n"}},
		},
		Timeline: &activity.View{Steps: 2, Total: 1, Rows: []activity.Row{{Host: "h", Slot: 1, Work: "90", Steals: []int{1}}}},
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAFloodOfJobsPushesOutOnlyItsOwn(t *testing.T) {
	var book Book
	book.Add(record("thesis", "fit"))
	for i := range 2 * MaxJobs {
		book.Add(record(fmt.Sprint(i), "tiny"))
	}
	all := book.Since(0)
	if len(all) != 1+MaxInSeries || all[0].Status.ID != "thesis" || all[1].Status.ID != fmt.Sprint(2*MaxJobs-MaxInSeries) {
		t.Errorf("%d jobs are left, the first two %q and %q", len(all), all[0].Status.ID, all[1].Status.ID)
	}
}

func TestTheOldestJobGoesFromAFullBook(t *testing.T) {
	var book Book
	for i := range MaxJobs + 1 {
		book.Add(record(fmt.Sprint(i), fmt.Sprint("program ", i)))
	}
	if len(book.Since(0)) != MaxJobs || len(book.bySeries) != MaxJobs || book.Find("0") != nil || book.Find("1") == nil {
		t.Errorf("it has %d jobs in %d series", len(book.Since(0)), len(book.bySeries))
	}
}

func TestOldJobsGiveUpTheirDetailAndStayListed(t *testing.T) {
	var book Book
	text := strings.Repeat("x", MaxDetail/3)
	for _, id := range []string{"a", "b", "c"} {
		r := record(id, "p")
		r.Text[0].Text = text
		book.Add(r)
	}
	if oldest := book.Find("a"); oldest.Timeline != nil || oldest.Text != nil || !oldest.TextCut || oldest.Status.State != "done" {
		t.Errorf("the oldest is %.200v", oldest)
	}
	if book.Find("b").Timeline == nil {
		t.Error("more detail went than had to")
	}
}

func TestAJobThatEndsAgainIsThereOnceAndIsNews(t *testing.T) {
	var book Book
	book.Add(record("a", "p"))
	book.Add(record("b", "p"))
	serial := book.Serial()
	again := record("a", "p")
	book.Add(again)
	if news := book.Since(serial); len(book.Since(0)) != 2 || len(news) != 1 || news[0] != again {
		t.Errorf("the news is %v", news)
	}
}

func TestDamageCostsOnlyItsOwnLines(t *testing.T) {
	dir := t.TempDir()
	_, file, _, err := Load(dir)
	check(t, err)
	check(t, file.Append([]*Record{record("a", "p"), record("b", "p")}))
	check(t, file.Append([]*Record{record("c", "p"), record("d", "p")}))
	stored, err := os.ReadFile(file.path)
	check(t, err)
	torn := strings.Replace(string(stored[:len(stored)-9]), `"id":"b"`, `"id":`, 1)
	check(t, os.WriteFile(file.path, []byte(torn), 0o600))

	book, file, damaged, err := Load(dir)
	check(t, err)
	if got := book.Since(0); damaged != 1 || !reflect.DeepEqual(got, []*Record{record("a", "p"), record("c", "p")}) || !file.NeedsReplacing() {
		t.Fatalf("%d are damaged, and it has %v", damaged, got)
	}
	check(t, file.Replace(book.Since(0)))
	check(t, file.Append([]*Record{record("e", "p")}))
	if book, _, damaged, _ := Load(dir); damaged != 0 || len(book.Since(0)) != 3 {
		t.Errorf("once it is mended, %d are damaged and %d whole", damaged, len(book.Since(0)))
	}
}

func TestAFileIsReplacedWhenItHasGrownOrAWriteHasFailed(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "missing")
	_, file, _, err := Load(dir)
	check(t, err)
	if file.Append([]*Record{record("a", "p")}) == nil || !file.NeedsReplacing() {
		t.Fatal("a failed write isn't noticed")
	}
	check(t, os.Mkdir(dir, 0o700))
	check(t, file.Replace([]*Record{record("a", "p")}))
	if file.NeedsReplacing() {
		t.Fatal("a new file needs replacing")
	}
	large := record("b", "p")
	large.Text[0].Text = strings.Repeat("x", slack+1000)
	check(t, file.Append([]*Record{large}))
	if !file.NeedsReplacing() {
		t.Error("the file may grow for ever")
	}
}

func TestMergeHasEachJobOnceAndTheNewestFirst(t *testing.T) {
	listed := []wire.JobStatus{
		{ID: "kept", Broker: "a", State: "done", BeganAt: 2, Kept: true},
		{ID: "again", Broker: "a", State: "running", BeganAt: 1},
		{ID: "rescued", Broker: "dead", State: "running", BeganAt: 3, Stale: true},
		{State: "running"},
	}
	past := []wire.JobStatus{
		{ID: "kept", Broker: "a", State: "done", BeganAt: 2, Steals: 7},
		{ID: "again", Broker: "a", State: "done", BeganAt: 1},
		{ID: "rescued", Broker: "b", State: "done", BeganAt: 4},
		{ID: "moved", Broker: "b", State: "failed", BeganAt: 6},
		{ID: "moved", Broker: "a", State: "moved", BeganAt: 5},
	}
	var got []string
	for _, job := range Merge(listed, past) {
		got = append(got, fmt.Sprint(job.ID, " ", job.State, " ", job.Kept, " ", job.Steals))
	}
	want := []string{"again running false 0", "moved failed false 0", "rescued done false 0", "kept done true 7"}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %q", got)
	}
}
