package outputs

import (
	"strings"
	"testing"

	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/task"
)

func TestTheClosingListHasTheFirstFailuresInOrder(t *testing.T) {
	var failures Failures
	var list strings.Builder
	must(t, failures.Report(&list, 30, "--joblog"))
	for number := 25; number > 0; number-- {
		failures.Add(Failure{Number: number, Command: "sim", Host: "lab", Cause: "status 1", LastOutput: "early\n" + strings.Repeat("late\n", 8)})
	}
	err := failures.Report(&list, 30, "--joblog")
	first := "\ntask 1 failed on lab: status 1\n  $ sim\n" + strings.Repeat("  | late\n", 8) + "\ntask 2 failed"
	got := list.String()
	if !strings.HasPrefix(got, first) || strings.Count(got, "failed") != 20 || !strings.HasSuffix(got, "and 5 more, which --joblog lists\n\n") {
		t.Errorf("the list is %q", got)
	}
	if err == nil || err.Error() != "25 of 30 tasks failed" {
		t.Errorf("got %v", err)
	}
}

func TestATaskThatMissesAFileIsToldOfTheFlags(t *testing.T) {
	var failures Failures
	failures.Add(Failure{Number: 1, LastOutput: "ModuleNotFoundError: No module named 'numpy'"})
	wantError(t, failures.Report(&strings.Builder{}, 1, ""), "by --in, and the programs and packages that it uses by --with")
}

func TestAHostsWordsStayTextInTheClosingList(t *testing.T) {
	const hostile = "\x1b[2J\u009b\a\r\ntask 9 failed"
	var failures Failures
	failures.Add(*FailureOf(1, &task.Head{Command: hostile}, &lease.Failure{Host: hostile, Cause: hostile, Stderr: hostile}))
	var list strings.Builder
	wantError(t, failures.Report(&list, 1, ""), "1 of 1 task failed")
	if got := list.String(); strings.ContainsAny(got, "\x1b\u009b\a\r") || strings.Count(got, "\ntask ") != 1 {
		t.Errorf("the list is %q", got)
	}
}

func TestAFailedTaskReturnsNoFiles(t *testing.T) {
	claimed := task.Encode(&task.Result{Status: 3, Host: "other", Outputs: &task.Tree{}})
	if got := ResultOf(&lease.Failure{Host: "lab", Result: claimed}); got.Outputs != nil || got.Status != 3 || got.Host != "lab" {
		t.Errorf("got %+v", got)
	}
	if got := ResultOf(&lease.Failure{}); got.Status != task.NoStatus {
		t.Errorf("with no result, got %+v", got)
	}
}
