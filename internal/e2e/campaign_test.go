//go:build unix

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/test/testnet"
)

// items runs the probe's campaign. Its arguments are flags, and then the items.
func (r researcher) items(args string) *testnet.Process {
	r.t.Helper()
	return r.probe("-mode items " + args)
}

// computed lists, in order, the items that a run has printed as it computed them.
func computed(client *testnet.Process) string {
	client.Wait()
	printed, _, _ := strings.Cut(client.Stderr(), "The slot's last output") // with which an error repeats some
	var words []string
	for _, match := range regexp.MustCompile(`computing (\S+)\n`).FindAllStringSubmatch(printed, -1) {
		words = append(words, match[1])
	}
	slices.Sort(words)
	return strings.Join(words, " ")
}

// naps is so many items that take a moment each.
func naps(count int) (words string) {
	for i := range count {
		words += fmt.Sprint(" nap", i)
	}
	return words
}

// onBothNetworks runs a test with a broker and a host, and on the embedded network.
func onBothNetworks(t *testing.T, test func(*testing.T, researcher)) {
	t.Parallel()
	t.Run("with a broker", func(t *testing.T) {
		n := testnet.Up(t)
		n.Host("h")
		test(t, newResearcher(t, n.Invite("client")))
	})
	t.Run("embedded", func(t *testing.T) { test(t, newResearcher(t, "")) })
}

func TestOnlyNewAndFailedItemsAreComputedAgain(t *testing.T) {
	onBothNetworks(t, func(t *testing.T, r researcher) {
		first := r.items("-job c -call map a b corrupt b")
		first.Fails("the error is the sentinel", "item 2, .*corrupt input")
		want(t, first.Stdout(), "A1 B1 - B1\n")
		want(t, computed(first), "a b b corrupt")

		second := r.items("-job c -call stream b new corrupt b a b")
		second.Fails("the error is the sentinel", "and 3 reused")
		want(t, second.Stdout(), "B1 NEW3 - B1 A1 B1\n")
		want(t, computed(second), "b corrupt new")

		third := r.items("-job c -call pool new a")
		want(t, third.Output(), "NEW3 A1")
		want(t, computed(third), "")
		third.Await("and 2 reused")

		for _, run := range []*testnet.Process{first, second, third} {
			if strings.Contains(run.Stderr(), "move") {
				t.Errorf("nothing has moved: %s", run.Stderr())
			}
		}
	})
}

func TestAStaleResultIsNeverGiven(t *testing.T) {
	t.Parallel()
	r := newResearcher(t, "")
	want(t, computed(r.items("-job c -ignore out -out here a")), "a")
	want(t, computed(r.items("-job c -ignore out -out there a")), "")
	r.items("-job c -ignore out -suffix ! a").Fails("flags have changed.*", "client.IgnoreFlags", "client.Version")
	r.items("-job c -ignore outt a").Fails(`"outt"`)

	t.Log("a flag that is ignored doesn't travel, so no result can depend on it")
	want(t, r.items("-job d -ignore suffix -suffix ! a").Output(), "A1")

	t.Log("each version has results of its own")
	want(t, r.items("-job v -version 1 a").Output(), "A1")
	want(t, r.items("-job v -version 2 -suffix ! a").Output(), "A!1")
	back := r.items("-job v -version 1 a")
	want(t, back.Output(), "A1")
	want(t, computed(back), "")

	t.Log("a result that a deadline has cut short is given once")
	for _, expected := range []string{"a best", "best"} {
		timed := r.items("-job t -timeout 2s a best")
		want(t, timed.Output(), "A1 BEST4")
		want(t, computed(timed), expected)
	}
}

func TestAResultIsReusedOnlyIfItWasCheckedEnough(t *testing.T) {
	t.Parallel()
	n := testnet.Up(t)
	n.Host("one")
	n.Host("two")
	r := newResearcher(t, n.Invite("client"))
	r.items("-job c a b").Output()
	checked := r.items("-job c -verify 2 a")
	want(t, checked.Output(), "A1")
	wantMatch(t, computed(checked), "^a a")
	for _, args := range []string{"-verify 2 a", "-verify spot a", "a b"} {
		again := r.items("-job c " + args)
		again.Output()
		want(t, computed(again), "")
	}
}

func TestAJobThatIsLeftStopsAndKeepsWhatItHas(t *testing.T) {
	onBothNetworks(t, func(t *testing.T, r researcher) {
		r.items("-job c -slots 1 -call stream -leave 2 a b hang").Fails("the loop is left")
		wantMatch(t, r.javelin("jobs").Output(), `\bc\b.*stopped`)
		again := r.items("-job c -slots 1 b a")
		want(t, again.Output(), "B1 A1")
		want(t, computed(again), "")

		t.Log("the same goes for Each, whose name then takes other work too")
		r.probe("-job e -mode quit -n 4").Fails("the loop is left")
		wantMatch(t, r.javelin("results e").Output(), `"Leaves":1`)
		resumed := r.probe("-job e -mode quit -n 4")
		resumed.Fails("attached to job 1")
		other := r.probe("-job e -mode each -n 5")
		want(t, other.Output(), "5")
		if strings.Contains(resumed.Stderr()+other.Stderr(), "move") {
			t.Errorf("nothing has moved: %s%s", resumed.Stderr(), other.Stderr())
		}
	})
}

func TestAPoolsResultsOutliveItsClientAndFollowItToAnotherHome(t *testing.T) {
	t.Parallel()
	n := testnet.BNS(t)
	home := n.NewBroker()
	n.Host("h")
	r := newResearcher(t, n.Invite("client"))
	first := r.items("-job c -call pool a b" + naps(300))
	testnet.Until(t, "the first results", func() bool {
		reading := r.javelin("results c")
		reading.Wait()
		return strings.Contains(reading.Stdout(), `"B"`)
	})
	first.Kill()
	home.Kill()
	home.Restart()

	second := r.items("-job c -call pool a b" + naps(300))
	second.Await("(?s)(computing nap.*){10}")
	home.Kill()
	n.NewBroker()
	finish(n)
	wantMatch(t, second.Output(), "^A1 B1 NAP04 .* NAP2996$")
	second.Await("from this client's copy")
	wantMatch(t, computed(second), "^nap")

	third := r.items("-job c" + naps(300) + " b a")
	wantMatch(t, third.Output(), "^NAP04 .* B1 A1$")
	want(t, computed(third), "")
}

func TestItemsAreCancelledAndGoByPriority(t *testing.T) {
	t.Parallel()
	for _, naming := range []string{"", "-job c"} {
		cmd := exec.Command(probe(t), strings.Fields("-slots 1 -mode items -call urgent "+naming)...)
		cmd.Env = newResearcher(t, "").env
		keyboard, err := cmd.StdinPipe()
		must(t, err)
		client := testnet.Start(t, cmd)
		client.Await("computing hang")
		must(t, keyboard.Close())
		want(t, client.Output(), "high\nusual\nlow\ncontext canceled")
		want(t, computed(client), "hang high low usual")
	}
}

func TestAStreamWithNoEndCanBeCancelled(t *testing.T) {
	t.Parallel()
	want(t, embedded(t, "-mode items -call endless -n 5000").Output(), "context canceled")
}

func TestTriesAreAsManyAsAskedFor(t *testing.T) {
	t.Parallel()
	for _, tries := range []int{1, 5} {
		client := embedded(t, fmt.Sprint("-mode items -tries ", tries, " a crash"))
		client.Fails("item 1, .*crash")
		want(t, client.Stdout(), "A1 -\n")
		want(t, fmt.Sprint(strings.Count(computed(client), "crash")), fmt.Sprint(tries))
	}
	timed := embedded(t, "-mode items -tries 2 -timeout 100ms giveup")
	timed.Fails("giveup.* 100ms")
	want(t, computed(timed), "giveup giveup")
	embedded(t, "-mode items -tries 11 a").Fails("1 to 10")
}

func TestALeafGetsItsCoresOnAHostThatLendsThem(t *testing.T) {
	t.Parallel()
	needNative(t)
	n := testnet.Up(t)
	n.Host("narrow")
	client := submit(t, n, "-mode items -cores 2 threads1 threads2")
	client.Await("waiting.* 2 ")
	n.Host("wide", "--slots", "3")
	want(t, client.Output(), "THREADS12 THREADS22")
	want(t, submit(t, n, "-mode items threads").Output(), "THREADS1")
}

func TestAProfileHasTheSlotsFunctions(t *testing.T) {
	t.Parallel()
	needNative(t)
	file := filepath.Join(t.TempDir(), "cpu.prof")
	embedded(t, "-mode items -profile "+file+" spin1 spin2").Output()
	if names := profiledFunctions(t, file); !strings.Contains(names, "main.spinOnEachCore") {
		t.Errorf("the profile has only %s", names)
	}
}

func TestTheSummaryCountsEveryHostThatWorked(t *testing.T) {
	t.Parallel()
	n := testnet.Up(t)
	first := n.Host("first")
	client := submit(t, n, "-jobs 40 -n 1 -sleep 50ms -act print")
	client.Await("(?s)leaf 0\n.*leaf 0\n")
	first.Signal(syscall.SIGTERM)
	n.Await("the host's end", func(s wire.Status) bool { return len(s.Hosts) == 0 })
	n.Host("second")
	client.Output()
	client.Await("40 jobs.* on 2 hosts")
}

func TestAnEditKeepsResultsForAnUnchangedBinaryAndUnderAVersion(t *testing.T) {
	mostlyCompiles(t)
	versioned := strings.NewReplacer(`{3}})`, `{3}}, client.Version(os.Getenv("V")))`, `"fmt"`, `"fmt"; "os"`).Replace(tinyProgram)
	module := testnet.Module(t, map[string]string{"main.go": versioned})
	r := newResearcher(t, "")
	build := func(name string) (binary string) {
		binary = filepath.Join(t.TempDir(), name)
		r.run("go", "build -C "+module+" -o "+binary).Output()
		return binary
	}
	before := build("before")
	want(t, r.run(before, "-job plain").Output(), "[4 9]")
	want(t, r.run(before, "-job versioned", "V=1").Output(), "[4 9]")

	must(t, os.WriteFile(filepath.Join(module, "main.go"), []byte(versioned+"\n// An edit.\n"), 0o600))
	r.run(before, "-job plain").Await("and 2 reused")
	after := build("after")
	r.run(after, "-job plain").Fails("code has changed", "client.Version")
	r.run(after, "-job versioned", "V=1").Await("and 2 reused")
}

func TestTheOptimiserResumesWithNoTrialRedone(t *testing.T) {
	mostlyCompiles(t)
	program := testnet.BuiltClient(t, "./examples/optimise")
	n := testnet.Up(t)
	host := n.Host("h", "--slots", "2")
	r := newResearcher(t, n.Invite("client"))
	const command = "-job search -atoms 38 -trials 1500 -ahead 16"
	first := r.run(program, command)
	n.Await("some trials", func(s wire.Status) bool { return len(s.Jobs) == 1 && s.Jobs[0].Leaves > 100 })
	first.Kill()

	second := r.run(program, command)
	if output := second.Output(); !strings.HasPrefix(output+"\n", first.Stdout()) {
		t.Errorf("the search went\n%s\nand then\n%s", first.Stdout(), output)
	}
	second.Await("reused")
	want(t, fmt.Sprint(host.Metric("javelin_host_leaves_total")), "1500")
}
