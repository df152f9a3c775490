//go:build unix

package e2e

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/javelin/javelin/bns"
	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/test/testnet"
	"github.com/javelin/javelin/internal/transport/identity"
	"github.com/javelin/javelin/internal/transport/link"
)

const sigterm = syscall.SIGTERM

// volunteer runs commands on one host's folder.
type volunteer struct {
	t   *testing.T
	dir string
}

func (v volunteer) run(args string) *testnet.Process {
	v.t.Helper()
	return testnet.Javelin(v.t, append(strings.Fields("host "+args), "--dir", v.dir)...)
}

func (v volunteer) awaitStatus(parts ...string) {
	v.t.Helper()
	for _, part := range parts {
		testnet.Until(v.t, "a status with "+part, func() bool { return strings.Contains(v.run("status").Output(), part) })
	}
}

// niceness is empty for a process that has ended.
func niceness(pid int) string {
	const niceField = 18
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if fields := strings.Fields(string(stat)); len(fields) > niceField {
		return fields[niceField]
	}
	return ""
}

func TestAVolunteerPausesResumesAndDrains(t *testing.T) {
	t.Parallel()
	n, v := testnet.Up(t), volunteer{t, t.TempDir()}
	v.run("pause").Fails("no host has run in")
	v.run(n.Invite("host")).Fails("give it as --invite")
	v.run("drain --within 10").Fails("such as 90s")
	testnet.Javelin(t, "host", "stauts").Fails("did you mean `javelin host status`")
	agent := v.run("--slots 1 --on-battery --allow Bob --invite " + n.Invite("host"))
	agent.Await("lending slots")
	client := submit(t, n, "-mode each -n 1000 -act nap -arg 300 -invite "+operate(t, n, "invite client --name ada"))
	client.Await("the hosts work only for other researchers")
	v.awaitStatus("idle: the network has no work from bob")

	v.run("set --allow ada --allow bob").Output()
	v.awaitStatus("working", "probe-built  ada", "CONTRIBUTED TO")
	want(t, niceness(agent.Children()[0]), "19")

	want(t, v.run("pause").Output()[:23], "suspended: it is paused")
	if slots := agent.Children(); len(slots) > 0 {
		t.Errorf("paused, with the slots %v", slots)
	}
	agent.Kill()
	v.awaitStatus("stopped", "CONTRIBUTED TO")
	agent = v.run("--priority normal")
	v.awaitStatus("it is paused", "lends 1 slot at 100%")
	v.run("resume").Output()
	v.awaitStatus("working")

	requeued := n.Status().Jobs[0].Requeued
	n.Await("a running leaf", func(s wire.Status) bool { return len(s.Hosts) == 1 && s.Hosts[0].Busy == 1 })
	want(t, v.run("drain").Output(), "drained")
	agent.Output()
	if n.Await("no host", func(s wire.Status) bool { return len(s.Hosts) == 0 }).Jobs[0].Requeued != requeued {
		t.Error("draining lost work")
	}
}

func TestABadSettingIsRefusedWithAGoodOne(t *testing.T) {
	t.Parallel()
	v := volunteer{t, t.TempDir()}
	before := v.run("set --cpu 25 --hours 22-7").Output()
	for flags, example := range map[string]string{
		"--cpu 0": "such as 25%", "--hours 10pm-7am": "such as 22:00-07:00", "--memory lots": "such as 512MiB", "--disk 1,5GB": "1.5GiB", "--slots 0": "such as 4",
		"--stop-when-busy yes": "such as 25%", "--allow a/b": "such as smith-lab", "--memory 1GiB --slot-memory 2GiB": "as in --memory", "--default cpus": "as in --default cpu",
		"--default cpu --cpu 50": "give one of them", "--allow 4815c2f0": "all 32 digits", "--on-battery=no": "as in --on-battery=false",
		"--on-battery false": "as in --flag=false", "--allow ada, bob": "no spaces",
	} {
		v.run("set " + flags).Fails(example)
	}
	want(t, v.run("set").Output(), before)
	if after := v.run("set --default hours").Output(); !strings.Contains(before, "22:00-07:00") || !strings.Contains(after, "always") {
		t.Errorf("%s\nbecame\n%s", before, after)
	}
}

func TestASubvertedBrokerCantPlantCode(t *testing.T) {
	t.Parallel()
	n := testnet.BNS(t)
	enrol := func(invite string) *bns.Client {
		c, err := bns.Enrol(t.Context(), bns.Enrolment{Invite: invite})
		if err != nil {
			t.Fatal(err)
		}
		return c
	}
	broker := enrol(n.Invite("broker"))
	ada := enrol(operate(t, n, "invite client --name ada"))
	eve := enrol(operate(t, n, "invite client --name eve"))
	planted := sha256.Sum256([]byte("planted"))
	signatures := []identity.Signature{broker.Member.SignGuest(planted), ada.Member.SignGuest([32]byte{1}), eve.Member.SignGuest(planted)}
	listener, err := link.Listen(t.Context(), "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	listener.Offer(link.Service{Member: broker.Member, Refused: func(error) {}, Handle: func(ctx context.Context, c *link.Conn) {
		if _, err := frame.Read[wire.Hello](c, 1<<20); err != nil || frame.Write(c, &wire.Welcome{Timeout: link.Patience}) != nil {
			return
		}
		session, err := link.Multiplex(ctx, c, link.Patience)
		if err != nil {
			return
		}
		defer func() { _ = session.Close(nil) }()
		control, err := session.Accept()
		for i := 0; err == nil && i < len(signatures); i++ {
			err = frame.Write(control, &wire.ToHost{
				Job: wire.JobID(fmt.Sprint("job", i)), Start: &wire.Start{Researcher: "ada"}, Allot: &wire.Allot{Slots: 1}, Guests: []wire.Guest{{Hash: planted, Signature: signatures[i]}},
			})
		}
		if _, err := session.Accept(); err == nil {
			t.Error("the host asked for the program")
		}
	}})
	var serving sync.WaitGroup
	serving.Go(func() { _ = listener.Run(t.Context()) })
	t.Cleanup(serving.Wait)
	host := n.StartHost("h", "--allow", "ada")
	testnet.Until(t, "the host", func() bool {
		_, err := broker.Ask(t.Context(), &wire.Query{Register: &wire.Register{Address: listener.Addr().String(), Room: 1}})
		return err == nil && strings.Contains(host.Stderr(), "lending slots")
	})
	for _, refusal := range []string{"job0.*not signed by a client", "job1.*not signed by a client", "job2.*doesn't work for eve"} {
		host.Await(refusal)
	}
}

func TestAHostWorksThroughAProxy(t *testing.T) {
	t.Parallel()
	// Go sends nothing for 127.0.0.1 or "localhost" to a proxy. This spelling is still loopback, and needs no DNS.
	const name = "LOCALHOST"
	n := testnet.Up(t, "--advertise", name)
	var tunnels atomic.Int32
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Header.Set("Authorization", r.Header.Get("Proxy-Authorization"))
		if user, password, _ := r.BasicAuth(); r.Method != http.MethodConnect || user != "ada" || password != "s3cr@t" {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		far, err := net.Dial("tcp", strings.Replace(r.Host, name, "127.0.0.1", 1))
		if err != nil {
			return
		}
		defer far.Close()
		near, _, _ := http.NewResponseController(w).Hijack()
		defer near.Close()
		tunnels.Add(1)
		fmt.Fprint(near, "HTTP/1.1 200 OK\r\n\r\n")
		go func() {
			_, _ = io.Copy(far, near)
			_ = far.Close()
		}()
		_, _ = io.Copy(near, far)
	}))
	t.Cleanup(proxy.Close)
	through := func(credentials, address string, flags ...string) *testnet.Process {
		n.HostEnv = []string{"NO_PROXY=", "no_proxy=", "HTTPS_PROXY=http://" + credentials + "@" + address}
		return n.StartHost("h", flags...)
	}
	wrong := through("ada:s3cr3t", proxy.Listener.Addr().String())
	down := through("ada:s3cr3t", testnet.FreeAddress())
	wrong.Await("refuses the user name or password")
	down.Await("proxy at .* is down.*--direct-if-proxy-down")
	through("ada:s3cr%40t", proxy.Listener.Addr().String()).Await("lending slots")
	want(t, submit(t, n, "").Output(), "8")
	through("ada:s3cr3t", testnet.FreeAddress(), "--direct-if-proxy-down").Await("lending slots")
	if logs := wrong.Stderr() + down.Stderr(); tunnels.Load() < 3 || strings.Contains(logs, "s3cr") || strings.Contains(logs, "lending") {
		t.Errorf("%d tunnels, and the logs %s", tunnels.Load(), logs)
	}
}

func TestASlotWithAShareOfACoreIsStoppedInTurn(t *testing.T) {
	t.Parallel()
	for _, runner := range []string{"native", "wasm"} { // the second is still compiling
		t.Run(runner, func(t *testing.T) {
			t.Parallel()
			needRunner(t, runner)
			n := testnet.Up(t)
			host := n.Host("h", "--cpu", "5", "--runner", runner)
			submit(t, n, "-n 1 -act spin")
			var slots []int
			testnet.Until(t, "a stopped slot", func() bool {
				slots = host.Children()
				return len(slots) == 1 && testnet.ProcStatus(slots[0], "State") == "T" && (runner == "wasm" || busy("h")(n.Status()))
			})
			host.Kill()
			testnet.Until(t, "its end", func() bool { return !testnet.Alive(slots[0]) })
		})
	}
}
