//go:build unix

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/slot/guest"
	"github.com/javelin/javelin/internal/test/testnet"
)

func flipLastBit(data []byte) bool {
	if len(data) > 0 {
		data[len(data)-1] ^= 1
	}
	return len(data) > 0
}

var lies = map[string]func(*guest.Call) bool{
	"wrong results": func(c *guest.Call) bool { return c.Tree[0].State == lease.Done && flipLastBit(c.Tree[0].Data) },
	"forged splits": func(c *guest.Call) bool { return len(c.Tree) > 1 && flipLastBit(c.Tree[len(c.Tree)-1].Data) },
	"invented errors": func(c *guest.Call) bool {
		c.Tree = []lease.Node{{State: lease.Done}}
		c.Fatal = &lease.Failure{Piece: "any", Cause: "no luck"}
		return true
	},
}

func TestAQuorumGetsThePublishedAnswerWithOneLiarInFive(t *testing.T) {
	mostlyCopies(t)
	needNative(t)
	// Three hosts are at the home, and the others and each liar at a secondary.
	n := testnet.Up(t, "--max-hosts", "3")
	for i := range 3 {
		n.Host(fmt.Sprint("near", i))
	}
	n.StartBroker("--secondary").Await("lending hosts")
	n.Host("far")
	queens := testnet.BuiltModule(t, "nqueens", map[string]string{"main.go": testnet.ReadFile(t, "examples/nqueens/main.go")})
	for name, lie := range lies {
		liar := n.Liar(strings.Fields(name)[0], lie)
		var client *testnet.Process
		testnet.Until(t, name, func() bool {
			client = n.Client(queens, "-n", "13", "-verify", "2")
			want(t, client.Output(), "73712") // OEIS A000170
			return liar.Lies.Load() > 0 && strings.Contains(client.Stderr(), "banned")
		})
		client.Await("the host " + liar.Status().Name + " keeps returning wrong results; it is banned")
		testnet.Until(t, "the ban at its own broker", func() bool { return strings.Contains(liar.Status().Trouble, "this host is banned") })
	}
	if listed := operate(t, n, "members"); strings.Count(listed, "banned") != len(lies) {
		t.Errorf("want just the liars banned:\n%s", listed)
	}
}

func TestSpotChecksCatchANewLiar(t *testing.T) {
	t.Parallel()
	n := testnet.Up(t)
	n.Host("a")
	n.Host("b")
	n.Liar("liar", func(c *guest.Call) bool {
		c.Outputs = append(c.Outputs, 0)
		return true
	})
	client := submit(t, n, "-mode map -n 200 -sleep 5ms -verify spot")
	want(t, client.Output(), "200")
	client.Await("the host liar-.* is banned")
}

func TestVerifiedJobsOfEveryKind(t *testing.T) {
	t.Parallel()
	n := testnet.BNS(t)
	home := n.NewBroker()
	n.Host("a")
	waiting := submit(t, n, "-verify 2 -mode each -n 100 -sleep 10ms -act print")
	waiting.Await("too few hosts for a quorum: it needs 2 of the same platform, and has 1")
	n.Host("b")
	waiting.Await("leaf ")
	home.Restart()
	want(t, waiting.Output(), "100")
	n.Await("both hosts", func(s wire.Status) bool { return len(s.Hosts) == 2 })

	t.Log("two jobs on two slots take turns, since each needs both hosts")
	want(t, submit(t, n, "-verify 2 -mode together -jobs 2 -n 1").Output(), "1\n1")
	want(t, submit(t, n, "-verify 2 -act stages -arg 2 -at 3").Output(), "8 2 stages")
	want(t, submit(t, n, "-mode rough").Output(), "8.00")
	submit(t, n, "-verify 2 -act error -at 3").Fails(`piece \{Lo:3 Hi:4.*Do: no luck`)
	submit(t, n, "-verify 2 -mode share").Fails("can't be verified")
	submit(t, n, "-verify 1").Fails("as in -verify 2")
	local := embedded(t, "-verify spot")
	want(t, local.Output(), "8")
	local.Await("no verification without a network")
}

func TestVerifiedJobsThatCantAgreeBanNobody(t *testing.T) {
	t.Parallel()
	n := testnet.Up(t)
	for _, name := range []string{"a", "b", "c"} {
		n.Host(name)
	}
	submit(t, n, "-verify 2 -act random").Fails("it isn't deterministic.*nobody is banned")
	submit(t, n, "-mode rough -act panic").Fails("Equal method panicked.*no comparing", "or loosen the result's Equal")
	crashing := submit(t, n, "-verify 2 -mode map -act exit -at 3")
	crashing.Fails("item 3.*on each host that tried, it crashed its slot: exit status 3")
	want(t, strings.TrimSpace(crashing.Stdout()), "7")
	if listed := operate(t, n, "members"); strings.Count(listed, "online") != 3 {
		t.Errorf("want all three online:\n%s", listed)
	}
}

func TestAVerifiedJobSaysThatOneOfItsTwoHostsIsTooSmall(t *testing.T) {
	t.Parallel()
	n := testnet.Up(t)
	n.Host("large")
	n.Host("small", "--memory", "128MiB")
	client := submit(t, n, "-verify 2 -n 1 -act allocate -arg 140")
	client.Await(`too few hosts for a quorum: small-\S+ can't finish a piece \(.*out of memory.*needs another host`)
	n.Host("third")
	want(t, client.Output(), "1 done")
}
