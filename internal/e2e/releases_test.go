//go:build unix

package e2e

import (
	"bytes"
	"crypto/tls"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/javelin/javelin/bns"
	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/storage/statedir"
	"github.com/javelin/javelin/internal/test/testnet"
	"github.com/javelin/javelin/internal/transport/identity"
	"github.com/javelin/javelin/internal/transport/link"
)

// Each folder in releases is what one release stored and said, in a network made for the
// purpose. Every later version must open them as they are: never change one.
const releases = "testdata/releases"

var record = flag.String("record", "", "add a folder of this name to "+releases)

// releaseAddress is in the folders, and is no FreeAddress.
const releaseAddress = "127.254.0.1:7400"

// oldNetwork is a copy of such a folder, or a new one.
type oldNetwork struct {
	t   *testing.T
	dir string

	purpose string // a flag for the researcher's invite
}

func (o oldNetwork) path(parts ...string) string {
	return filepath.Join(append([]string{o.dir}, parts...)...)
}

func (o oldNetwork) javelin(args, folder string) *testnet.Process {
	o.t.Helper()
	return testnet.Javelin(o.t, append(strings.Fields(args), "--dir", o.path(folder))...)
}

func (o oldNetwork) up() *testnet.Process {
	o.t.Helper()
	server := o.javelin("up --listen "+releaseAddress, "server")
	server.Await("name service ready")
	return server
}

func (o oldNetwork) researcher() researcher {
	o.t.Helper()
	return researcher{o.t, []string{"XDG_CONFIG_HOME=" + o.path("client"), "JAVELIN_INVITE=" + o.javelin("invite client --name ada"+o.purpose, "server").Output()}}
}

func (o oldNetwork) clientFile() string {
	files, _ := filepath.Glob(o.path("client", "javelin", "clients", "*.json"))
	return files[0]
}

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func TestEveryReleasesFilesAndGreetingsStillWork(t *testing.T) {
	t.Parallel()
	if *record != "" {
		recordRelease(t, filepath.Join(releases, *record))
	}
	folders, _ := filepath.Glob(filepath.Join(releases, "*"))
	if len(folders) == 0 {
		t.Fatal("there is no release to open")
	}
	for _, folder := range folders {
		o := oldNetwork{t: t, dir: t.TempDir()}
		must(t, os.CopyFS(o.dir, os.DirFS(folder)))
		server := o.up()
		server.Await(`job recovered.*leaves=[1-9]`)
		isFirst := filepath.Base(folder) == "1"
		o.checkMembers(isFirst)
		o.checkResults(!isFirst)
		if !isFirst {
			o.checkPool()
			o.checkTasks()
			o.checkHistory()
			o.checkBackup()
		}
		o.replayGreetings()
		server.Kill()
		if strings.Contains(server.Stderr(), "ERROR") {
			t.Error(server.Stderr())
		}
	}
}

func (o oldNetwork) checkMembers(isFirst bool) {
	t := o.t
	agent := o.javelin("host", "host")
	agent.Await("not working.*paused")
	o.javelin("host resume", "host").Output()
	agent.Await("lending slots")
	status := []string{"old-", "lends 2 slots at 90%", "CONTRIBUTED TO", "ada"}
	if !isFirst {
		status = append(status, "Oldlab")
		wantMatch(t, o.javelin("invites", "server").Output(), "docking")
		settings, err := os.ReadFile(o.path("host", "settings.json"))
		must(t, err)
		wantMatch(t, string(settings), "drop")
		wantMatch(t, string(settings), `"lan"`)
	}
	for command, parts := range map[string][]string{
		"host status": status,
		"members":     {"online", "revoked", "ada"},
		"invites":     {"1 of 5"},
	} {
		folder := map[bool]string{true: "host", false: "server"}[command == "host status"]
		for _, part := range parts {
			if out := o.javelin(command, folder).Output(); !strings.Contains(out, part) {
				t.Errorf("%s lacks %q:\n%s", command, part, out)
			}
		}
	}
	agent.Kill()
}

// checkResults reads the finished job by its id, since no later program has the same code.
func (o oldNetwork) checkResults(hasPool bool) {
	t := o.t
	o.researcher().javelin("jobs").Output() // which renews its certificate
	names, err := bns.Enrol(t.Context(), bns.Enrolment{File: o.clientFile()})
	must(t, err)
	status, err := names.StatusWith(t.Context(), wire.Hello{Credits: 1})
	must(t, err)
	jobs := 3
	if hasPool {
		jobs += 2
	}
	if len(status.Jobs) != jobs || len(status.Credits) != 1 || status.Credits[0].Leaves < 20 {
		t.Fatalf("got %+v", status)
	}
	for _, job := range status.Jobs {
		if job.Name == "each" {
			want(t, fmt.Sprint(job.State, " ", o.countResults(names, job.ID)), "done 20")
		}
	}
}

// checkPool reads what two runs of a named pool have left.
func (o oldNetwork) checkPool() {
	r := o.researcher()
	wantMatch(o.t, r.javelin("results pool").Output(), `"index":2,"item":{"Text":"a"},"result":{"Upper":"A"`)
	wantMatch(o.t, r.javelin("logs pool").Output(), "computing b")
	wantMatch(o.t, r.javelin("jobs pool").Output(), "corrupt input")
}

func (o oldNetwork) checkHistory() {
	wantMatch(o.t, o.researcher().javelin("jobs --history").Output(), `\n\w+ +- .*done with 1 failed`)
}

// checkBackup restores the release's back-up, which has the network's authority as the server's folder does.
func (o oldNetwork) checkBackup() {
	testnet.Javelin(o.t, "restore", "--dir", o.path("restored"), o.path("server.backup")).Output()
	restored, err := os.ReadFile(o.path("restored", "authority.json"))
	original, otherErr := os.ReadFile(o.path("server", "authority.json"))
	must(o.t, err, otherErr)
	want(o.t, string(restored), string(original))
}

// smallModule is a WASI module that prints "made" and zeros, 100,000 bytes in all, which is enough to go in chunks.
// Any native program would bring others' libraries into the release's folder.
const smallModule = "\x00asm\x01\x00\x00\x00" +
	"\x01\x0c\x02\x60\x04\x7f\x7f\x7f\x7f\x01\x7f\x60\x00\x00" + // the types of fd_write and _start
	"\x02\x23\x01\x16wasi_snapshot_preview1\x08fd_write\x00\x00" +
	"\x03\x02\x01\x01\x05\x03\x01\x00\x02" + // one function, and two pages of memory
	"\x07\x13\x02\x06memory\x02\x00\x06_start\x00\x01" +
	"\x0a\x0f\x01\x0d\x00\x41\x01\x41\x00\x41\x01\x41\x08\x10\x00\x1a\x0b" + // fd_write(1, 0, 1, 8)
	"\x0b\x1a\x01\x00\x41\x00\x0b\x14\x10\x00\x00\x00\xa0\x86\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00made"

const runTasks = "run --job tasks --in small.wasm --stdout out/{} -- small.wasm {} ::: a b"

// inNewFolder runs a command of the researcher's in a folder that has only the module, and checks the tasks' outputs.
func (o oldNetwork) inNewFolder(args string) *testnet.Process {
	t, dir := o.t, o.t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "small.wasm"), []byte(smallModule), 0o644))
	cmd := exec.Command(testnet.GoBuild(t, "./cmd/javelin"), strings.Fields(args)...)
	cmd.Dir = dir
	cmd.Env = slices.Concat(o.researcher().env, []string{"XDG_CACHE_HOME=" + t.TempDir()})
	p := testnet.Start(t, cmd)
	p.Output()
	for _, name := range []string{"a", "b"} {
		output, err := os.ReadFile(filepath.Join(dir, "out", name))
		must(t, err)
		want(t, fmt.Sprintf("%.4s %d", output, len(output)), "made 100000")
	}
	return p
}

// checkTasks has no host, so the tasks must have the keys that they were kept under.
func (o oldNetwork) checkTasks() {
	o.inNewFolder("results tasks")
	o.inNewFolder(runTasks).Await("2 reused")
}

// result is as much of the probe's as this needs.
type result struct{ Leaves int }

func (o oldNetwork) countResults(names *bns.Client, id string) (leaves int) {
	stream := openJob(o.t, names, releaseAddress, wire.Open{ID: wire.JobID(id)})
	for {
		msg, err := frame.Read[wire.ToClient](stream, 1<<20)
		must(o.t, err)
		if msg.Delivery == nil {
			continue
		}
		for data := msg.Delivery.Outputs; len(data) > 0; {
			var r result
			r, data, err = frame.Next[result](data)
			must(o.t, err)
			leaves += r.Leaves
		}
		if msg.Delivery.End != nil {
			return leaves
		}
	}
}

// replayGreetings says, byte for byte, what each of that release's members said first.
func (o oldNetwork) replayGreetings() {
	t := o.t
	for name, c := range o.greetings() {
		said, err := os.ReadFile(o.path("greetings", name))
		_, member, loadErr := identity.Load(c.file)
		must(t, err, loadErr)
		conn, err := tls.Dial("tcp", releaseAddress, member.DialTLS(c.server))
		must(t, err)
		_, err = conn.Write(said)
		heard := make([]byte, len("javelin 0001 0001\n"))
		_, readErr := io.ReadFull(conn, heard)
		must(t, err, readErr)
		// An Answer and a Welcome both start with their Refusal.
		reply, err := frame.Read[struct {
			Refusal *wire.Refusal `cbor:"1,keyasint"`
		}](conn, 1<<20)
		must(t, err, conn.Close())
		if reply.Refusal != nil || string(heard[:12]) > string(said[:8])+string(said[13:17]) {
			t.Errorf("%s: %q, and %v", name, heard, reply.Refusal)
		}
	}
}

type greeting struct {
	file   string
	server identity.Role
	hello  *wire.Hello
}

func (o oldNetwork) greetings() map[string]greeting {
	host := o.path("host", "host.json")
	return map[string]greeting{
		"lookup": {host, identity.BNS, nil},
		"host":   {host, identity.Broker, &wire.Hello{Name: "old", Host: &wire.HostHello{Slots: 2, Class: "wasip1/wasm", Memory: 1 << 30, Jobs: map[wire.JobID]int{"gone": 1}}}},
		"client": {o.clientFile(), identity.Broker, &wire.Hello{Name: "old", Client: &wire.ClientHello{Run: "run", Program: "probe"}}},
	}
}

func recordRelease(t *testing.T, to string) {
	o := oldNetwork{t: t, dir: t.TempDir(), purpose: " --purpose docking"}
	server, r := o.up(), o.researcher()
	o.javelin("describe --name Oldlab --contact ada@example.org", "server").Output()
	testnet.Javelin(t, "backup", "--dir", o.path("server"), o.path("server.backup")).Output() // before any program is in it
	agent := o.javelin("host --name old --slots 2 --cpu 90 --on-battery --long-leaves drop --peers lan --peer-listen 127.0.0.1 --invite "+o.javelin("invite host --name lab --uses 5", "server").Output(), "host")
	r.probe("-job each -mode each -n 20").Output()
	r.probe("-job share -mode share -act count").Output()
	r.items("-job pool -call pool a b").Output()
	r.items("-job pool -call pool corrupt b a").Fails("corrupt input")
	r.items("-call pool corrupt a").Fails("corrupt input") // which only the history keeps
	o.inNewFolder(runTasks)
	r.probe("-job cancelled").Output()
	r.javelin("cancel cancelled").Output() // which leaves a tombstone
	const unfinished = "-job run -n 10000 -sleep 10ms -act print"
	firstRun := r.probe(unfinished)
	firstRun.Await("leaf 50\n")
	firstRun.Kill()

	// A restart gives the unfinished job a second life, and a second run ousts the first.
	server.Signal(sigterm)
	server.Output()
	server = o.up()
	secondRun := r.probe(unfinished)
	secondRun.Await(`(?s)attached to job.*leaf \d+\n`)
	secondRun.Kill()
	o.javelin("host pause", "host").Output()
	o.javelin("status --invite "+o.javelin("invite client --name eve", "server").Output(), "server").Output()
	o.javelin("revoke --invited-by eve", "server").Output()
	for _, p := range []*testnet.Process{agent, server} {
		p.Signal(sigterm)
		p.Output()
	}
	must(t, os.Mkdir(o.path("greetings"), 0o700))
	for name, c := range o.greetings() {
		said := bytes.NewBufferString(fmt.Sprintf("javelin %04d %04d\n", link.OldestVersion, link.NewestVersion))
		if c.hello == nil {
			must(t, frame.Append(said, &wire.Query{Lookup: &wire.Lookup{}}))
		} else {
			must(t, frame.Append(said, c.hello))
		}
		must(t, os.WriteFile(o.path("greetings", name), said.Bytes(), 0o600))
	}
	// The certificates have expired from the start, so that the test does the same at any date.
	authority, err := identity.LoadAuthority(o.path("server"))
	must(t, err)
	for _, file := range []string{o.path("host", "host.json"), o.path("server", "broker.json"), o.clientFile()} {
		stored, member, err := identity.Load(file)
		must(t, err)
		stored.Certificate = authority.Certify(member.Peer, time.Now().AddDate(-1, 0, 0))
		must(t, statedir.Write(file, stored))
	}
	o.removeWhatStartsRemake()
	must(t, os.CopyFS(to, os.DirFS(o.dir)))
}

// removeWhatStartsRemake leaves out caches, locks and the journal's reserve, which have no format to keep.
func (o oldNetwork) removeWhatStartsRemake() {
	for _, pattern := range []string{"*/*-guests", "host/host-data", "host/host-trees", "*/*.lock", "client/javelin/clients/*.lock", "server/journal-reserve"} {
		paths, err := filepath.Glob(o.path(pattern))
		must(o.t, err)
		for _, path := range paths {
			must(o.t, os.RemoveAll(path))
		}
	}
}
