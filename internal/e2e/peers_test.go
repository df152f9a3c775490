//go:build linux

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/test/testnet"
)

func TestAVolunteerTurnsDirectLinksOnAndOff(t *testing.T) {
	t.Parallel()
	n := testnet.Up(t)
	dir := t.TempDir()
	n.Host("h", "--dir", dir)
	set := func(flags string) *testnet.Process {
		return testnet.Javelin(t, strings.Fields("host set --dir "+dir+" "+flags)...)
	}
	status := func() string { return testnet.Javelin(t, "host", "status", "--dir", dir).Output() }
	awaitPeers := func(on bool) {
		n.Await("the host's new terms", func(s wire.Status) bool { return len(s.Hosts) == 1 && s.Hosts[0].Peers == on })
	}
	awaitPeers(false)
	set("--peers all").Fails("give off, lan")
	set("--peer-upload 1").Fails("64 KiB or more")
	set("--peer-listen localhost:1").Fails("such as :7401")

	set("--peers lan --peer-listen 127.0.0.1 --peer-upload 10MB/s").Output()
	awaitPeers(true)
	wantMatch(t, status(), `links directly with other hosts \(--peers lan\) at 127\.0\.0\.1:\d+`)

	set("--peer-listen " + n.Broker.Address()).Output()
	awaitPeers(false)
	wantMatch(t, status(), `warning: it can't take direct links.*address already in use; give --peer-listen`)

	set("--peer-listen 127.0.0.1").Output()
	awaitPeers(true)
	set("--peers off").Output()
	awaitPeers(false)
}

func TestANewCapOnUploadsCostsRanksNothing(t *testing.T) {
	t.Parallel()
	n := testnet.Up(t)
	dir := t.TempDir()
	n.Host("h", "--dir", dir, "--peers", "lan", "--peer-listen", "127.0.0.1")
	client := submit(t, n, "-mode ranks -n 2 -jobs 40 -sleep 30ms -act announce")
	client.Await(`step 1\.`)
	testnet.Javelin(t, "host", "set", "--dir", dir, "--peer-upload", "10MB/s").Output()
	want(t, client.Output(), "40")
	want(t, fmt.Sprint(strings.Count(client.Stderr(), "a rank began")), "2")
}

func TestCommandsTreesComeFromNeighbours(t *testing.T) {
	mostlyCopies(t)
	needNative(t)
	n := testnet.Up(t)
	for _, name := range []string{"a", "b"} {
		n.Host(name, "--peers", "lan", "--peer-listen", "127.0.0.1")
	}
	input := inputFile(t, 24<<20)
	testnet.Javelin(t, "run", "--invite", n.Invite("client"), "--in", input, "--", "sleep", ":::", "0.5", "0.5").Output()
	n.Await("data from a neighbour", func(s wire.Status) bool { return s.Brokers[0].Traffic.DataDirect >= 1<<19 })
}
