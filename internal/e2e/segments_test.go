//go:build linux

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/javelin/javelin/internal/test/testnet"
)

// The example itself fails if any node has seen the token too seldom or too often.
func TestTheRingKeepsItsOneTokenWhenAHostIsKilled(t *testing.T) {
	t.Parallel()
	n := testnet.Up(t)
	count := func(what string) float64 { return n.Broker.Metric("javelin_broker_rank_" + what + "_total") }
	testnet.Until(t, "a kill that strikes a node", func() bool {
		victim, calls := n.Host("victim", "--slots", "2"), count("calls")
		client := goRun(t, testnet.Root(), "./examples/ring", "-invite", n.Invite("client"), "-nodes", "48", "-laps", "2500")
		testnet.Until(t, "some laps", func() bool { return count("calls") > calls+400 })
		restarts := count("restarts")
		victim.Kill()
		heir := n.Host("heir")
		if out := client.Output(); !strings.HasSuffix(out, "over 2500 laps of 48 hops") {
			t.Fatal(out)
		}
		heir.Kill()
		return count("restarts") > restarts
	})
}

func TestTheTopologyCommand(t *testing.T) {
	t.Parallel()
	sample := filepath.Join(testnet.Root(), "examples", "ring", "sample.gv")
	want(t, testnet.Javelin(t, "topology", sample).Output(), `3 nodes, 6 edges
alice: bob as right, "carol ann" as left
bob: "carol ann" as right, alice as left
"carol ann": alice as right, bob as left`)
	broken := filepath.Join(t.TempDir(), "broken.gv")
	if err := os.WriteFile(broken, []byte("digraph {\n a -> b\n b -> \n}"), 0o600); err != nil {
		t.Fatal(err)
	}
	testnet.Javelin(t, "topology", broken).Fails("broken.gv: line 4, column 1: syntax error")
}

func TestTheArrowKeysSteerAFishIntoTheNextTank(t *testing.T) {
	mostlyBrowses(t)
	browser := testnet.NewBrowser(t)
	cmd := exec.Command(testnet.GoBuild(t, "./examples/aquarium"), "-slots", "2")
	cmd.Dir = testnet.Root()
	aquarium := testnet.Start(t, cmd)
	testnet.Until(t, "the pages' address", func() bool { return strings.HasSuffix(aquarium.Stdout(), "/\n") })
	browser.Open(strings.TrimSpace(aquarium.Stdout()) + "tank/3")
	browser.Await(`document.querySelectorAll(".fish").length === 15`)
	want(t, browser.Eval(`[document.title, fish0.dataset.tank, fish0.getBoundingClientRect().right < 0, others.innerText]`), "Tank 3,1,true,Open beside this: tank 1 tank 2")

	const arrowRight = "\ue014"
	browser.Do("/actions", testnet.Object{"actions": []testnet.Object{{"type": "key", "id": "keys", "actions": []testnet.Object{{"type": "keyDown", "value": arrowRight}}}}})
	browser.Await(`fish0.dataset.tank === "3" && fish0.getBoundingClientRect().left > innerWidth / 2`)
	aquarium.Signal(os.Interrupt)
	browser.Await(`state.textContent === "The aquarium has closed."`)
	if status := aquarium.Wait(); status != 130 {
		t.Errorf("the exit status is %d", status)
	}
}

func TestTheProgramOfSegments(t *testing.T) {
	mostlyCompiles(t)
	want(t, goRun(t, testnet.Module(t, map[string]string{"main.go": firstGoBlock(t, "docs/segments.md")}), ".").Output(), "[36 23 13 18 4 5 6 7 8]")
}
