//go:build linux

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/test/testnet"
)

// shell runs a script in which "$0" is the javelin command, and "$@" the arguments.
func shell(t *testing.T, env []string, script string, args ...string) *testnet.Process {
	t.Helper()
	cmd := exec.Command("sh", slices.Concat([]string{"-c", script, testnet.GoBuild(t, "./cmd/javelin")}, args)...)
	cmd.Env = env
	return testnet.Start(t, cmd)
}

func TestAHostLendsTheSlotsThatFitItsLimitOnFiles(t *testing.T) {
	t.Parallel()
	needNative(t)
	n := testnet.Up(t)
	dir := t.TempDir()
	invite := []string{"JAVELIN_INVITE=" + n.Invite("host")}
	host := shell(t, invite, `ulimit -n 256 && exec "$0" host --slots 40 "$@"`, append(testnet.Unhindered(), "--dir", dir)...)
	host.Await("only 24 of 40 slots fit the limit of 256 open files")

	// A second program takes all the slots over from the first.
	for _, word := range []string{"first", "second"} {
		want(t, submit(t, n, "-mode map -n 72 -sleep 300ms -word "+word).Output(), "72")
	}

	status := testnet.Javelin(t, "host", "status", "--dir", dir).Output()
	if !strings.Contains(status, "ulimit -n") || !strings.Contains(status, "lends 24 slots") || strings.Contains(host.Stderr(), "too many open") {
		t.Errorf("the status is:\n%s", status)
	}
}

func TestACloneIsToldTheCauseAndTheCure(t *testing.T) {
	t.Parallel()
	n := testnet.Up(t)
	image, copied := t.TempDir(), t.TempDir()
	n.Host("original", "--dir", image).Kill()
	must(t, os.CopyFS(copied, os.DirFS(image)))

	ousted := n.Host("original", "--dir", image)
	stays := n.Host("clone", "--dir", copied)
	ousted.Await("cloned from one image.*delete host.json")
	want(t, submit(t, n, "").Output(), "8")
	if joins := stays.Metric("javelin_host_connections_total"); joins != 1 {
		t.Errorf("the other machine joined %v times", joins)
	}

	ousted.Kill()
	must(t, os.Remove(filepath.Join(image, "host.json")))
	n.Host("original", "--dir", image)
	n.Await("two hosts", func(s wire.Status) bool { return len(s.Hosts) == 2 })
}

// node is a machine with a name and a loopback of its own, which an idle process keeps.
type node struct {
	t      *testing.T
	keeper *testnet.Process
	env    []string
}

func newNode(t *testing.T, name, setUp string, env ...string) node {
	t.Helper()
	probe := exec.Command("unshare", "--user", "--map-root-user", "--uts", "--net", "ip", "link", "set", "lo", "up")
	if out, err := probe.CombinedOutput(); err != nil {
		testnet.Skip(t, fmt.Sprintf("can't make a network in a user namespace: %v: %s", err, out))
	}
	script := "hostname " + name + " && ip link set lo up && " + setUp + " && echo ready >&2 && exec sleep 3600"
	keeper := testnet.Start(t, exec.Command("unshare", "--user", "--map-root-user", "--uts", "--net", "sh", "-c", script))
	keeper.Await("ready")
	return node{t, keeper, env}
}

func (n node) javelin(args string, more ...string) *testnet.Process {
	n.t.Helper()
	enter := fmt.Sprintf(`exec nsenter --target %d --user --preserve-credentials --uts --net "$0" "$@"`, n.keeper.Pid())
	return shell(n.t, n.env, enter, append(strings.Fields(args), more...)...)
}

// up starts a network that only this node reaches, and returns its hosts' invite.
func (n node) up(flags string) (server *testnet.Process, invite string) {
	n.t.Helper()
	dir := n.t.TempDir()
	server = n.javelin("up "+flags, "--dir", dir)
	server.Await("broker registered")
	return server, n.javelin("invite host --dir", dir).Output()
}

func TestNodesThatShareAHomeFolderGetAnAgentEach(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	var nodes []node
	var agents []*testnet.Process
	for _, name := range []string{"node1", "node2"} {
		n := newNode(t, name, "true", "XDG_CONFIG_HOME="+home)
		_, invite := n.up("--listen 127.0.0.1:0")
		agent := n.javelin("host --invite "+invite, testnet.Unhindered()...)
		agent.Await("lending slots")
		nodes = append(nodes, n)
		agents = append(agents, agent)
	}

	nodes[1].javelin("host set --cpu 30%").Output()
	for i, line := range []string{"node1-.* at 100%", "node2-.* at 30%"} {
		wantMatch(t, nodes[i].javelin("host status").Output(), line)
	}
	nodes[1].javelin("host set --cpu 40% --dir", filepath.Join(home, "javelin", "host")).Fails("runs on the machine node1")
	want(t, nodes[1].javelin("host drain").Output(), "drained")
	agents[1].Output()
	wantMatch(t, nodes[0].javelin("host status").Output(), "(?s)^idle.* at 100%")
}

func TestANetworkOnAMachineWithOnlyIPv6(t *testing.T) {
	t.Parallel()
	n := newNode(t, "six", "ip address add fd00::1/64 dev lo nodad")
	for _, flags := range []string{"", "--listen [::]:7500 --advertise [fd00::1] --gossip-advertise [fd00::1]"} {
		server, invite := n.up(flags)
		wantMatch(t, server.Stdout()+server.Stderr(), `Created a network at \[fd00::1\]:7[45]00`)
		n.javelin("host --dir "+t.TempDir()+" --invite "+invite, testnet.Unhindered()...).Await(`lending slots.*\[fd00::1\]`)
	}
}

func TestOnAFullDiskAHostPausesAndDrainsWithAWarning(t *testing.T) {
	t.Parallel()
	dir := smallDisk(t, 1)
	n := testnet.Up(t)
	host := n.Host("h", "--dir", dir)
	if os.WriteFile(filepath.Join(dir, "filler"), make([]byte, 2<<20), 0o600) == nil {
		t.Fatal("the disk has room")
	}

	pause := testnet.Javelin(t, "host", "pause", "--dir", dir)
	wantMatch(t, pause.Output(), "^suspended")
	pause.Await("warning: a restart would forget.*no space left")

	want(t, testnet.Javelin(t, "host", "drain", "--dir", dir).Output(), "drained")
	host.Output()
}

func TestANamedJobIsFoundAtItsHomesNewAddress(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	up := func() (*testnet.Process, string) {
		server := testnet.Javelin(t, "up", "--dir", dir, "--listen", testnet.FreeAddress())
		server.Await("broker registered")
		return server, testnet.Javelin(t, "invite", "client", "--dir", dir).Output()
	}
	server, invite := up()
	settings := t.TempDir()
	r := researcher{t, []string{"XDG_CONFIG_HOME=" + settings, "JAVELIN_INVITE=" + invite}}
	hostsInvite := testnet.Javelin(t, "invite", "host", "--dir", dir).Output()
	host := testnet.Javelin(t, append([]string{"host", "--invite", hostsInvite}, testnet.Unhindered()...)...)
	want(t, r.probe("-job new").Output(), "8")
	want(t, r.probe("-job old").Output(), "8")
	host.Kill()
	server.Kill()
	notes, _ := filepath.Glob(filepath.Join(settings, "javelin", "clients", "*-jobs", "old.json"))
	asInRelease1 := fmt.Sprintf(`{"version": 1, "broker": %q}`, server.Address())
	must(t, os.WriteFile(notes[0], []byte(asInRelease1), 0o600))

	_, invite = up()
	r.env[1] = "JAVELIN_INVITE=" + invite

	jobs := r.javelin("jobs")
	wantMatch(t, jobs.Output(), "new")
	want(t, jobs.Stderr(), "")
	// No host is there to compute them again.
	want(t, r.probe("-job new").Output(), "8")
	want(t, r.probe("-job old").Output(), "8")
}
