//go:build linux

package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/javelin/javelin/internal/test/testnet"
)

func TestCommandsRunOnThisMachineWithNoInvite(t *testing.T) {
	t.Parallel()
	d := newDesk(t, "")

	t.Log("a value is one argument, whatever is in it")
	values := []string{"a b", "$HOME; {#}", "*"}
	tasks := d.run("--keep-order --tag --joblog log.csv", append([]string{"echo", "{#}", "<{}>", ":::"}, values...)...)
	want(t, tasks.Output(), "a b\t1 <a b>\n$HOME; {#}\t2 <$HOME; {#}>\n*\t3 <*>")
	wantMatch(t, d.read("log.csv"), `^task,outcome,status,host,seconds,command,cause\n(\d,done,0,.*\n){3}$`)

	t.Log("a spreadsheet's rows name files of any names, in and out")
	const odd = "-é [1]'"
	d.write("in/"+odd+".txt", "first")
	d.write("in/b.txt", "second")
	d.write("rows.csv", "\ufeffFile;Gap\r\nin/"+odd+".txt;1\r\n\r\nin/b.txt;2\r\n")
	d.run("--rows rows.csv --with cat --in {file} --out out/{file/.}.tsv",
		"sh", "-c", `cat "$1" >"$2"; echo " $3" >>"$2"`, "sh", "{file}", "out/{file/.}.tsv", "{gap}").Output()
	want(t, d.read("out/"+odd+".tsv")+d.read("out/b.tsv"), "first 1\nsecond 2\n")

	t.Log("a failed task is listed, and its half of an output replaces nothing")
	failing := d.shell("--out out/{}.tsv", `echo half >out/$1.tsv; echo "no licence" >&2; exit 3`, "b")
	failing.Fails(`task 1 failed on \S+: exit status 3\n.*\n  \| no licence`, "1 of 1 task failed")
	want(t, d.read("out/b.tsv"), "second 2\n")

	t.Log("a program can find itself by its first argument, as Python finds its venv")
	d.write("venv/pyvenv.cfg", "")
	d.write("venv/bin/shell", readFile(t, "/bin/sh"))
	d.write("shell", readFile(t, "/bin/sh"))
	d.run("", "venv/bin/shell", "-c", `[ -f "${0%/*}/../pyvenv.cfg" ]`).Output()
	d.run("--workdir out", "./shell", "-c", `[ -f "$0" ]`).Output()
	want(t, d.run("", "./shell", "-c", `echo "$0"`).Output(), "./shell")

	d.run("", "cat", "rows.csv").Fails("--in.*--with")
	d.shell("--ok-exit 0,3", "exit $1", "0", "3").Output()
	d.run("--out never.txt", "true").Fails("nothing that matches --out never.txt")
}

func TestMistakesInACommandAreFoundBeforeAnythingIsSent(t *testing.T) {
	t.Parallel()
	n := testnet.Up(t)
	d := newDesk(t, n.Invite("client"))
	n.Host("h")
	d.write("rows.csv", "file,gap\na,1\n")
	d.write("data/a", "a")
	must(t, os.Symlink("../rows.csv", d.path("data/out")))
	must(t, os.Symlink(t.TempDir(), d.path("away")))
	d.write("foreign", forOtherProcessor(t, testnet.PlainBuild(t, prowlerSource)))
	for _, c := range []struct{ flags, words, message string }{
		{"", "./missing", "there is no program ./missing"},
		{"--in {}", "cat ::: rows.csv missing", `task 2 \(missing\): --in missing isn't there`},
		{"--rows rows.csv", "echo {gapp}", `\{gapp\} is none of the table's headings`},
		{"--out same.txt", "echo ::: 1 2", "--out same.txt is task 1's too"},
		{"--out ../up", "echo", "isn't inside the current folder"},
		{"--in rows.csv --out rows.csv", "echo", "both an input or a program, and an output"},
		{"--in data", "echo", "the link data/out leads to .* outside what is named"},
		{"--out away/*.txt", "echo", "a link leads away out of the current folder"},
		{"--out away", "echo", "a link leads away out of the current folder"},
		{"--rows rows.csv --joblog rows.csv", "echo {gap}", "both an input and the --joblog"},
		{"--in rows.csv --workdir rows.csv", "echo", "--workdir rows.csv is a file"},
		{"--stdout data", "echo", "--stdout data is a folder"},
		{"--stdout a --stdout b", "echo", "given twice"},
		{"--detach", "echo", "--job"},
		{"", "./foreign", `linux/a\w+64`},
	} {
		d.run(c.flags, strings.Fields(c.words)...).Fails(c.message)
	}
	wantMatch(t, d.run("--dry-run --in rows.csv", "echo", ":::", "x").Output(), `(?s)libc.*rows\.csv.*task 1: echo x`)
	d.run("", "echo", ":::").Await("there are no tasks")
	if sent := n.Broker.Metric("javelin_broker_data_uploaded_bytes_total"); sent != 0 {
		t.Errorf("%v bytes were sent", sent)
	}
}

// forOtherProcessor returns a static program with another machine in its ELF header.
func forOtherProcessor(t *testing.T, program string) string {
	t.Helper()
	const machineAt, amd64, arm64 = 18, 62, 183
	data, err := os.ReadFile(program)
	must(t, err)
	data[machineAt] = amd64 + arm64 - data[machineAt]
	return string(data)
}

func TestACampaignOfCommandsRedoesOnlyWhatHasChanged(t *testing.T) {
	t.Parallel()
	n := testnet.BNS(t)
	home := n.NewBroker()
	d := newDesk(t, n.Invite("client"))
	const flags, script = "--job c --in {} --out out/{}", `read text <$1; echo "at $1" >&2; [ $text != bad ] && echo $text >out/$1 && echo did $1`
	for name, text := range map[string]string{"a": "one", "b": "bad", "c": "three"} {
		d.write(name, text+"\n")
	}

	t.Log("the laptop closes before any host has come, and the broker restarts")
	d.shell(flags+" --detach", script, "a", "b", "c").Output()
	home.Restart()
	host := n.Host("h")
	testnet.Until(t, "the job's end", func() bool { return strings.Contains(d.javelin("jobs").Output(), "done with 1 failed") })
	wantMatch(t, d.javelin("jobs c").Output(), `\n2 +sh -c .* h-\w+ +exit status 1`)
	wantMatch(t, d.javelin("logs c --item 2").Output(), `^\[item 2 on h-\w+\] at b$`)
	d.javelin("results c --csv").Await("1 item left out")
	elsewhere := desk{d.researcher, t.TempDir()}
	results := elsewhere.javelin("results c")
	results.Fails(`task 2 failed on h-`)
	want(t, results.Stdout()+elsewhere.read("out/a")+elsewhere.read("out/c"), "did a\ndid c\none\nthree\n")

	computed := func(values ...string) string {
		t.Helper()
		before := host.Metric("javelin_host_leaves_total")
		d.shell(flags, script, values...).Output()
		return fmt.Sprint(host.Metric("javelin_host_leaves_total") - before)
	}
	d.write("b", "two\n")
	want(t, computed("c", "b", "a"), "1")
	want(t, d.read("out/a")+d.read("out/b")+d.read("out/c"), "one\ntwo\nthree\n")

	t.Log("outputs that are missing or differ are put back")
	must(t, os.Remove(d.path("out/a")))
	d.write("out/b", "edited")
	d.write("c", "drei\n")
	want(t, computed("a", "b", "c"), "1")
	want(t, d.read("out/a")+d.read("out/b")+d.read("out/c"), "one\ntwo\ndrei\n")

	t.Log("a changed command is new tasks, and the old one's results are still kept")
	want(t, d.shell(flags, "echo new >out/$1", "a").Output()+d.read("out/a"), "new\n")
	want(t, computed("a", "b", "c")+d.read("out/a"), "0one\n")
}

func TestANamedJobOfCommandsGoesOnAfterCtrlC(t *testing.T) {
	t.Parallel()
	n := testnet.Up(t)
	d := newDesk(t, n.Invite("client"))
	tasks := d.run("--job j --keep-order", "echo", ":::", "a", "b")
	testnet.Until(t, "the tasks' arrival", func() bool { return strings.Contains(d.javelin("jobs").Output(), "0 of 2") })
	tasks.Await("waiting")
	tasks.Signal(os.Interrupt)
	tasks.Fails(`the job "j" is kept`)
	n.Host("h")
	testnet.Until(t, "the job's end", func() bool { return strings.Contains(d.javelin("jobs").Output(), "2 of 2") })
	want(t, d.javelin("results j").Output(), "a\nb")
}

func TestAHostOutlastsANamedJobThatAPipeLeavesOpen(t *testing.T) {
	t.Parallel()
	n := testnet.Up(t)
	d := newDesk(t, n.Invite("client"))
	host := n.Host("h")
	d.write("there", "")
	tasks, values := d.runPiped("--job j --in {} --stdout {}.out", "cat", "{}")
	_, err := fmt.Fprintln(values, "there")
	testnet.Until(t, "the first result", func() bool { return d.has("there.out") })
	_, laterErr := fmt.Fprintln(values, "missing")
	must(t, err, laterErr)
	tasks.Fails(`task 2 \(missing\)`)
	d.run("", "true").Output()
	if !host.Running() {
		t.Error("the host has ended")
	}
}

func TestOneTasksOutputNeverReplacesAnothersInput(t *testing.T) {
	t.Parallel()
	d := newDesk(t, "")
	for _, name := range []string{"a.txt", "b.txt", "cases/a/deck", "cases/b/deck"} {
		d.write(name, "input")
	}
	const refusal = "would replace an input"
	d.shell("--job j --in {} --out *.txt", "echo made >a.txt; echo made >new-$1", "a.txt", "b.txt").Fails(refusal)
	d.javelin("results j").Fails(refusal)
	d.shell("--with mkdir --in cases/{} --out cases/", "mkdir -p cases/a; echo made >cases/a/deck; :", "a", "b").Fails(refusal)
	want(t, d.read("a.txt")+d.read("cases/a/deck"), "inputinput")

	beside := d.shell("--in cases/a --out cases", "echo >cases/a/index; echo >cases/$1", "made")
	beside.Output()
	beside.Await("cases/a/index doesn't come back")
}

func TestACommandsFileCrossesEachLinkOnce(t *testing.T) {
	mostlyCopies(t)
	n := testnet.Up(t)
	d := newDesk(t, n.Invite("client"))
	host := n.Host("h", "--slots", "2")
	const size = 8 << 20
	must(t, os.Mkdir(d.path("db"), 0o755), os.Rename(inputFile(t, size), d.path("db/large")))
	for _, note := range []string{"first", "second"} {
		d.write("db/note", note)
		want(t, d.run("--in db", "cat", "{}", ":::", "db/note", "db/note", "db/note").Output(), strings.Repeat(note, 3))
	}
	uploaded, fetched := n.Broker.Metric("javelin_broker_data_uploaded_bytes_total"), host.Metric("javelin_host_data_fetched_bytes_total")
	if min(uploaded, fetched) < size || max(uploaded, fetched) > 1.5*size {
		t.Errorf("for %d bytes, %v were uploaded and %v fetched", size, uploaded, fetched)
	}
}

func TestALongTaskGoesOnFromItsCheckpointOnAnotherHost(t *testing.T) {
	t.Parallel()
	n := testnet.BNS(t)
	home := n.NewBroker()
	d := newDesk(t, n.Invite("client"))
	first := n.Host("first")
	// With no state it saves again and again, and so never ends.
	const script = `
		if [ -f state ]; then read saved <state; echo "after $saved"; echo late >>notes; exit; fi
		echo before; echo early >notes
		while :; do echo saving >state; sleep 0.3; echo waiting >&2; done`
	task := d.shell("--job long --with sleep --checkpoint state --out notes", script, "x")
	task.Await(`(waiting\n.*){4}`)
	first.Kill()
	home.Restart()
	n.Host("second")
	want(t, task.Output(), "before\nafter saving")
	want(t, d.read("notes"), "early\nlate\n")
	if d.has("state") {
		t.Error("the checkpoint came back, though it is no output")
	}
}

func TestVerifiedTasksMustAgreeOnOutputsAndStatus(t *testing.T) {
	t.Parallel()
	n := testnet.Up(t)
	d := newDesk(t, n.Invite("client"))
	hosts := []*testnet.Process{n.Host("a"), n.Host("b")}
	d.shell("--verify 2 --out {}.txt", "echo $1 >$1.txt", "same").Output()
	want(t, d.read("same.txt"), "same\n")
	for _, host := range hosts {
		if host.Metric("javelin_host_leaves_total") == 0 {
			t.Error("a host had no part in it")
		}
	}
	const random = "read n </proc/sys/kernel/random/uuid; "
	d.shell("--verify 2 --out {}.txt", random+"echo $n >$1.txt", "differs").Fails("isn't deterministic")
	if d.has("differs.txt") {
		t.Error("an output that no other host has made was written")
	}
}

func TestAVolunteerCanRefuseCommandsAndTheJobSaysWhyItWaits(t *testing.T) {
	t.Parallel()
	n := testnet.Up(t)
	d := newDesk(t, n.Invite("client"))
	_, dir := n.OrdinaryHost("h", "--commands", "off")
	status := func() string { return d.javelin("host status --dir " + dir).Output() }
	wantMatch(t, status(), "runs no existing programs")

	task := d.run("", "echo", "ran")
	task.Await("no host runs commands: browsers sit these jobs out")
	d.javelin("host set --commands wasm --dir " + dir).Output()
	task.Await("only WASI modules")
	wantMatch(t, status(), "WASI")
	d.javelin("host set --commands on --dir " + dir).Output()
	want(t, task.Output(), "ran")
}

func TestAHostEvictsEnvironmentsWithinItsDisk(t *testing.T) {
	mostlyUnpacks(t)
	n := testnet.Up(t)
	d := newDesk(t, n.Invite("client"))
	const disk, size = 160 << 20, 24 << 20
	_, dir := n.OrdinaryHost("h", "--disk", "160MiB")
	for i := range 6 {
		must(t, os.Rename(inputFile(t, size+i<<20), d.path("large")))
		want(t, d.run("--in large", "wc", "-c", "large").Output(), fmt.Sprint(size+i<<20, " large"))
		// Programs have 96 MiB of the disk, and none is cached here.
		var used int
		_, err := fmt.Sscan(d.plainly("du", "-sb", dir), &used)
		if err != nil || used > disk-95<<20 {
			t.Fatalf("after %d inputs the host has %d bytes: %v", i+1, used, err)
		}

	}
}

func TestTheREADMEsCommands(t *testing.T) {
	t.Parallel()
	n := testnet.Up(t)
	d := newDesk(t, "")
	n.Host("h")
	d.write("docs/one.md", "two words")
	d.write("params.csv", "gap\n11\n")
	d.write("ref.fa", "ACGT\n")
	d.write("align", "#!/bin/sh\nread bases <$1; echo $bases $3 >$5\n")
	r := newReader(t, "CLIENT_WORD", n.Invite("client"))
	r.cwd = d.dir
	var printed string
	for _, line := range slices.Concat(shellBlocks(t, "README.md")...) {
		if strings.HasPrefix(line, "javelin run") {
			r.run("XDG_CACHE_HOME=$XDG_CONFIG_HOME " + line)
			printed += r.last + "\n"
		}
	}
	want(t, printed+d.read("out/1.tsv"), "2 docs/one.md\n\n"+d.plainly("uname", "-m")+"\nACGT 11\n")
}
