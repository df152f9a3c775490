//go:build unix

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/javelin/javelin/internal/test/testnet"
)

func TestAFailingPieceIsNamed(t *testing.T) {
	t.Parallel()
	const leaf, pair = `\{Lo:5 Hi:6 Load:\[\]\}`, `\{Lo:4 Hi:6 Load:\[\]\}`
	for _, c := range []struct{ args, leaves, message string }{
		{"-mode unregistered", "", `main.Unregistered is not registered; call work.Register\[Unregistered\]\(\)`},
		{"-mode unexported", "", `main.Secretive.hidden .* unexported.*start its name with a capital`},
		{"-steal sideways", "", `use deterministic or probabilistic`},

		{"-act error -at 5", "0", `(?s)piece ` + leaf + ` failed on host local-\w+: Do: no luck.*last output.*about to fail`},
		{"-act error -at 4 -in Split", "0", pair + `.*: Split: no luck`},
		{"-act error -at 4 -in Join", "0", pair + `.*: Join: no luck`},
		{"-act panic -at 5", "0", `(?s)` + leaf + `.*: Do: panic: out of cheese.*acts.go:\d+`},
		{"-act panic -at 4 -in Split", "0", pair + `.*: Split: panic: out of cheese`},
		{"-act panic -at 4 -in Join", "0", pair + `.*: Join: panic: out of cheese`},
		{"-act exit -at 5", "0", `(?s)` + leaf + `.*on every try, it crashed its slot: exit status 3.*last output.*about to exit`},
		{"-act exit -at 4 -in Split", "0", pair + `.*crashed its slot`},
		{"-act exit -at 4 -in Join", "0", pair + `.*crashed its slot`},
		{"-act big -arg 17000000 -at 0", "0", `\{Lo:0 Hi:1 .*its result can't be sent.*limit of 16 MiB`},

		{"-mode each -act error -at 5", "7", leaf + `.*no luck`},
		{"-mode each -act panic -at 4 -in Split", "6", pair + `.*Split: panic`},
		{"-mode each -act exit -at 5 -n 100000", "99999", leaf + `.*crashed its slot`},
		{"-mode each -act big -arg 17000000 -at 5", "7", leaf + `.*limit of 16 MiB`},
		{"-mode each -act heavy -at 0 -in Split", "7", `\{Lo:1 Hi:2 .*it can't be sent.*limit of 16 MiB`},
		{"-mode map -act panic -at 5", "7", `item 5, ` + leaf + `, failed`},
		{"-mode map -act exit -at 5 -n 1000", "999", `item 5, ` + leaf + `.*crashed its slot`},
		{"-mode map -act heavy -arg 17000000 -at 5", "7", `item 5, .*it can't be sent.*limit of 16 MiB`},
		{"-mode map -act error -n 5000", "0", `(?s)item 0, .*and 4960 more lines`},
	} {
		t.Run(c.args, func(t *testing.T) {
			client := embedded(t, c.args)
			client.Fails(c.message)
			want(t, strings.TrimSpace(client.Stdout()), c.leaves)
		})
	}
}

func TestValuesUpToTheLimitArrive(t *testing.T) {
	mostlyCopies(t)
	for _, args := range []string{"-act big -arg 16777000 -at 3", "-mode each -act big -arg 16777000", "-mode map -act heavy -arg 16777000"} {
		want(t, embedded(t, args).Output(), "8")
	}
}

const tinyProgram = `package main

import (
	"context"
	"fmt"

	"github.com/javelin/javelin/client"
	"github.com/javelin/javelin/work"
)

type Square struct{ N int }

func (s Square) Do(context.Context) (int, error) { return s.N * s.N, nil }

func main() {
	work.Register[Square]()
	client.Main(func(ctx context.Context, c *client.Client) error {
		squares, err := client.Map(ctx, c, []Square{{2}, {3}})
		fmt.Println(squares)
		return err
	})
}
`

func TestAProgramThatCantBeAGuest(t *testing.T) {
	mostlyCompiles(t)
	for name, c := range map[string]struct {
		files   map[string]string
		message string
	}{
		"cgo": {map[string]string{
			"use.go":       "package main\nimport _ \"example.org/research/mid\"",
			"mid/mid.go":   "package mid\nimport _ \"example.org/research/fast\"",
			"fast/fast.go": "package fast\nimport \"C\"",
		}, `needs cgo.*example.org/research → example.org/research/mid → example.org/research/fast → C`},
		"compile error": {map[string]string{
			"guest.go": "//go:build javelin_guest\npackage main\nvar _ = missing",
		}, `(?s)doesn't compile for the hosts' platform.*guest.go:3.*undefined: missing`},
		"reads a file before Main": {map[string]string{
			"early.go": "package main\nimport (\"log\"; \"os\")\nfunc init() { if _, err := os.ReadFile(\"go.mod\"); err != nil { log.Fatal(err) } }",
		}, `(?s)before it reached client.Main.*move that work into Main's function.*open go.mod`},
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := exec.LookPath("gcc"); err != nil && name == "cgo" {
				testnet.Skip(t, "a program with cgo needs gcc")
			}
			c.files["main.go"] = tinyProgram
			goRun(t, testnet.Module(t, c.files), ".").Fails(c.message)
		})
	}
}

func TestAPlainBinaryNeedsGoAndItsSource(t *testing.T) {
	mostlyCompiles(t)
	module := testnet.Module(t, map[string]string{"main.go": tinyProgram})
	binary := filepath.Join(t.TempDir(), "squares")
	build := exec.Command("go", "build", "-o", binary, "main.go")
	build.Dir = module
	testnet.Start(t, build).Output()
	withoutGo := func(program string) *testnet.Process {
		cmd := exec.Command(program)
		cmd.Dir = t.TempDir()
		cmd.Env = []string{"PATH=/nowhere"}
		return testnet.Start(t, cmd)
	}

	want(t, testnet.Start(t, exec.Command(binary)).Output(), "[4 9]")
	withoutGo(binary).Fails("no Go toolchain.*javelin build")
	want(t, withoutGo(probe(t)).Output(), "8")

	if err := os.Chtimes(filepath.Join(module, "main.go"), time.Time{}, time.Now()); err != nil {
		t.Fatal(err)
	}
	testnet.Start(t, exec.Command(binary)).Await("hosts run the program as it was built")
	binary = moved(t, binary)
	testnet.Start(t, exec.Command(binary)).Await("main.go is newer than this program")
	edited := strings.ReplaceAll(strings.ReplaceAll(tinyProgram, "N int", "M int"), "s.N", "s.M")
	if err := os.WriteFile(filepath.Join(module, "main.go"), []byte(edited), 0o600); err != nil {
		t.Fatal(err)
	}
	testnet.Start(t, exec.Command(binary)).Fails("the source has changed")
	if err := os.RemoveAll(module); err != nil {
		t.Fatal(err)
	}
	testnet.Start(t, exec.Command(binary)).Fails("source is no longer at.*javelin build")
}

func TestAProgramWithItsOwnMain(t *testing.T) {
	mostlyCompiles(t)
	start, _, _ := strings.Cut(tinyProgram, "\tclient.Main")
	program := start + `	client.Serve()
	c, err := client.Open(context.Background(), client.Config{Slots: 1})
	if err != nil {
		panic(err)
	}
	fmt.Println(client.Map(context.Background(), c, []Square{{5}}, client.Steal(client.Deterministic)))
	fmt.Println(c.Close())
	fmt.Println(client.Map(context.Background(), c, []Square{{5}}))
}`
	want(t, goRun(t, testnet.Module(t, map[string]string{"main.go": program}), ".").Output(), "[25] <nil>\n<nil>\n[0] the client is closed")
}

func TestFlagsTravelButTheInviteDoesnt(t *testing.T) {
	t.Parallel()
	n := testnet.Up(t)
	n.Host("h")
	want(t, submit(t, n, "-n 1 -act flags -word a -word b -arg x -jobs 2").Output(), "1 [a b] <nil>x\n1 [a b] <nil>x")
	want(t, submit(t, n, "-n 1 -act flags -arg "+n.Invite("client")).Output(), "1 [] <nil>")
	for _, slip := range []string{"-slots ", "-steal ", "-invite"} {
		submit(t, n, slip+n.Invite("client")).Fails(`\(an invite\)`)
	}
}

func TestAJobWaitsForHostsAndSaysWhy(t *testing.T) {
	t.Parallel()
	n := testnet.Up(t)
	client := submit(t, n, "")
	client.Await("waiting: no hosts are connected.*javelin host")
	want(t, n.Status().Jobs[0].State, "waiting")
	n.Host("late")
	want(t, client.Output(), "8")
}

func TestCancellingStopsTheSlots(t *testing.T) {
	t.Parallel()
	n := testnet.Up(t)
	host := n.Host("h")
	idle := func() {
		n.Await("the job's end", noJobs)
		testnet.Until(t, "the slot's end", func() bool { return len(host.Children()) == 0 })
	}

	client := submit(t, n, "-act nap -arg 3600000")
	client.Await("napping")
	client.Signal(syscall.SIGINT)
	client.Fails("interrupted")
	if client.Wait() != 130 {
		t.Errorf("the status is %d", client.Wait())
	}
	idle()

	submit(t, n, "-mode break -act nap -arg 3600000 -at 1").Await("left the loop")
	idle()
}
