package outputs

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/plain"
	"github.com/javelin/javelin/internal/protocol/task"
	"github.com/javelin/javelin/internal/ui/progress"
)

// A closing list has the first listedFailures, each with its last shownLines.
const (
	listedFailures = 20
	shownLines     = 8
)

// missesSomething matches what shells, linkers and languages say of a file that isn't there.
var missesSomething = regexp.MustCompile(`(?i)no such file|not found|(can ?not|can't|couldn't|unable to|failed to) (open|find|locate|load)|` +
	`no module named|no package called|does not exist|does ?n't exist`)

// Failure is a task that has failed.
type Failure struct {
	// Number counts the tasks from one.
	Number               int
	Command, Host, Cause string
	LastOutput           string
}

// FailureOf describes a host's word that a task has failed.
func FailureOf(number int, head *task.Head, f *lease.Failure) *Failure {
	return &Failure{Number: number, Command: head.Command, Host: f.Host, Cause: f.Why(), LastOutput: f.Stderr}
}

// ResultOf returns what a task that has failed has to show, which is no files.
func ResultOf(f *lease.Failure) task.Result {
	result, err := task.Decode[task.Result](f.Result)
	if err != nil {
		result = task.Result{Status: task.NoStatus}
	}
	result.Host = f.Host
	result.Outputs = nil
	return result
}

// Failures gathers them for the closing list, in bounded memory.
type Failures struct {
	count      int
	first      []Failure
	missesFile bool
}

// Add takes one, in any order.
func (f *Failures) Add(failure Failure) {
	f.count++
	f.missesFile = f.missesFile || missesSomething.MatchString(failure.Cause+"\n"+failure.LastOutput)
	place, _ := slices.BinarySearchFunc(f.first, failure.Number, func(other Failure, number int) int { return cmp.Compare(other.Number, number) })
	f.first = slices.Insert(f.first, place, failure)
	f.first = f.first[:min(len(f.first), listedFailures)]
}

// Report prints the list, and returns an error unless it is empty. tasks counts them all, and more says where the rest are listed.
func (f *Failures) Report(to io.Writer, tasks int, more string) error {
	if f.count == 0 {
		return nil
	}
	for _, failure := range f.first {
		where := ""
		if failure.Host != "" {
			where = " on " + plain.Line(failure.Host, 80)
		}
		fmt.Fprintf(to, "\ntask %d failed%s: %s\n", failure.Number, where, plain.Line(failure.Cause, 1000))
		fmt.Fprintf(to, "  $ %s\n", plain.Line(failure.Command, 500))
		lines := slices.Collect(strings.Lines(strings.TrimRight(plain.Text(failure.LastOutput), "\n")))
		for _, line := range lines[max(len(lines)-shownLines, 0):] {
			fmt.Fprintf(to, "  | %s\n", plain.Cut(strings.TrimSuffix(line, "\n"), 500))
		}
	}
	if unlisted := f.count - len(f.first); unlisted > 0 {
		fmt.Fprintf(to, "\n… and %s more, which %s lists\n", progress.Number(uint64(unlisted)), more)
	}
	fmt.Fprintln(to)
	text := fmt.Sprintf("%s of %s failed", progress.Number(uint64(f.count)), progress.Count(uint64(tasks), "task"))
	if f.missesFile {
		text += "; a task sees only what is sent, so name its files and folders by --in, and the programs and packages that it uses by --with"
	}
	return errors.New(text)
}
