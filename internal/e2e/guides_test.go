//go:build unix

package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/javelin/javelin/internal/test/testnet"
)

// reader follows a guide in a shell, with a home of its own.
type reader struct {
	t         *testing.T
	home, cwd string
	names     *strings.Replacer
	running   []*testnet.Process
	last      string // what the latest command printed
}

func newReader(t *testing.T, placeholders ...string) *reader {
	t.Helper()
	if _, err := exec.LookPath("bash"); err != nil {
		testnet.Skip(t, "following the guides needs bash")
	}
	home := t.TempDir()
	return &reader{t: t, home: home, cwd: home, names: strings.NewReplacer(placeholders...)}
}

// shellBlocks returns a page's blocks of commands, without comments.
func shellBlocks(t *testing.T, page string) (blocks [][]string) {
	t.Helper()
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)\n```").FindAllStringSubmatch(testnet.ReadFile(t, page), -1) {
		blocks = append(blocks, strings.Split(regexp.MustCompile(` +# .*`).ReplaceAllString(block[1], ""), "\n"))
	}
	return blocks
}

var (
	serverLine = regexp.MustCompile(`^javelin (up|bns|broker)( --|$)`)
	hostLine   = regexp.MustCompile(`^(\S+=\S+ )?javelin host( --|$)`)
)

// run waits for a command's success or, if it goes on running, until it is ready. A server is kept to loopback.
func (r *reader) run(line string) {
	r.t.Helper()
	r.t.Log("$", line)
	ready := ""
	line = r.names.Replace(line)
	switch {
	case strings.HasPrefix(line, "cd "):
		r.cwd = filepath.Join(r.cwd, line[len("cd "):])
		return
	case serverLine.MatchString(line):
		address := testnet.FreeAddress()
		line = regexp.MustCompile(`\S+\.example\.org`).ReplaceAllString(line, address) + " --listen " + address
		ready = "name service ready|broker ready"
	case hostLine.MatchString(line):
		line += " --on-battery"
		ready = "lending slots"
	}
	if ready != "" {
		line = "exec env " + line
	}
	cmd := exec.Command("bash", "-euc", line)
	programs := filepath.Dir(testnet.GoBuild(r.t, "./cmd/javelin"))
	cmd.Dir = r.cwd
	cmd.Env = []string{"XDG_CONFIG_HOME=" + r.home, "PATH=" + programs + ":" + os.Getenv("PATH")}
	p := testnet.Start(r.t, cmd)
	if ready == "" {
		r.last = p.Output()
	} else {
		p.Await(ready)
		r.running = append(r.running, p)
	}
}

func (r *reader) follow(blocks ...[]string) {
	r.t.Helper()
	for _, block := range blocks {
		for _, line := range block {
			r.run(line)
		}
	}
}

func (r *reader) stopAll() {
	for _, p := range r.running {
		p.Signal(sigterm)
		p.Wait()
	}
	r.running = nil
}

func TestTheResearchersGuide(t *testing.T) {
	mostlyCompiles(t)
	r, blocks := newReader(t), shellBlocks(t, "docs/researcher.md")
	r.follow(blocks[0][:3])
	want(t, r.last, "78498")
	r.follow(blocks[0][3:])
	r.follow(blocks[1:]...)
	want(t, r.last, "cancelled primes")
	r.run("./primes -below 100")
	want(t, r.last, "25")
	testnet.Javelin(t, "new", r.cwd).Fails("isn't an empty folder")
	testnet.Javelin(t, "new", filepath.Join(r.cwd, "aux")).Fails("Windows reserves")
}

func TestTheVolunteersGuide(t *testing.T) {
	t.Parallel()
	r := newReader(t, "WORD", testnet.Up(t).Invite("host"), "proxy.example.org:3128", testnet.FreeAddress())
	r.follow(shellBlocks(t, "docs/volunteer.md")...)
	r.run("javelin host status")
	if !strings.Contains(r.last, "at 25%") {
		t.Error(r.last)
	}
}

func TestTheOperatorsGuide(t *testing.T) {
	t.Parallel()
	r, web := newReader(t), testnet.FreeAddress()
	for _, block := range append(shellBlocks(t, "docs/operator.md"), shellBlocks(t, "docs/dashboard.md")...) {
		for _, line := range block {
			switch {
			case strings.Contains(line, "--replicate WORD"): // on another machine
				newReader(t, "WORD", r.last).run(line)
				continue
			case strings.Contains(line, "revoke --invited-by ada"):
				r.run(`javelin jobs --invite "$(javelin invite client --name ada)"`)
			case strings.HasPrefix(line, "javelin up") || strings.HasPrefix(line, "javelin bns --") || strings.HasPrefix(line, "javelin restore"):
				r.stopAll()
			}
			r.run(strings.NewReplacer("127.0.0.1:7480", web, "~/.config", r.home, "--history --invite WORD", `--history --invite "$(javelin invite client --name bob)"`).Replace(line))
		}
	}
	wantMatch(t, r.last, `"total": ?0`) // the dashboard's example comes last
	r.run("javelin members")
	if !strings.Contains(r.last, "ada") {
		t.Errorf("after the back-up and the restore:\n%s", r.last)
	}
}

func TestTheREADMEsNetwork(t *testing.T) {
	t.Parallel()
	r := newReader(t, "go run .", probe(t)) // the researcher's guide has a project of its own
	for _, block := range shellBlocks(t, "README.md")[2:] {
		for _, line := range block {
			if strings.HasPrefix(line, "javelin run") { // not every machine can, so it has a test of its own
				continue
			}
			if strings.HasPrefix(line, "javelin") && !strings.HasPrefix(line, "javelin new") || strings.Contains(line, "-invite") {
				r.run(strings.NewReplacer("127.0.0.1:7480", "127.0.0.1:0", "HOST_WORD", "$(javelin invite host)", "CLIENT_WORD", "$(javelin invite client --name ada)").Replace(line))
			}
		}
	}
	want(t, r.last, "8")
}

func TestTheDoctorSaysHowToMendEachFault(t *testing.T) {
	t.Parallel()
	n := testnet.BNS(t)
	invite := operate(t, n, "invite client --name once --uses 1")
	r := newResearcher(t, invite)
	examine := func(status int, parts string, env ...string) {
		t.Helper()
		p := r.run(testnet.GoBuild(t, "./cmd/javelin"), "doctor --json", env...)
		var findings []struct{ Check, Outcome, Detail string }
		got, text := p.Wait(), ""
		if err := json.Unmarshal([]byte(p.Stdout()), &findings); err != nil {
			t.Fatal(err)
		}
		for _, f := range findings {
			text += f.Check + " " + f.Outcome + ": " + f.Detail + "\n"
		}
		if got != status || !regexp.MustCompile("(?s)"+parts).MatchString(text) {
			t.Errorf("status %d, and:\n%swant %s", got, text, parts)
		}
	}
	examine(1, "invite ok.*name service ok.*broker failed.*`javelin broker`")
	testnet.Javelin(t, "doctor", "--dir", n.Dir).Fails("no host has enrolled in")
	n.StartBroker()
	examine(0, "invite ok.*broker ok.*sandbox.*toolchain ok")
	examine(0, "toolchain warning.*go.dev/dl", "PATH=")
	operate(t, n, "invite client --name once --withdraw")
	examine(1, "invite failed.*withdrawn")
	n.BNS.Kill()
	examine(1, "name service failed.*check that it is running")
}
