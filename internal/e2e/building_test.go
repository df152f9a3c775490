//go:build unix

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/javelin/javelin/internal/test/testnet"
)

// reporter prints what a slot holds in the variable model, beside what the client holds.
const reporter = `package main

import (
	"context"
	"fmt"

	"github.com/javelin/javelin/client"
	"github.com/javelin/javelin/work"
)

var model = "default"

type Ask struct{}

func (Ask) Do(context.Context) (string, error) { return model, nil }

func main() {
	work.Register[Ask]()
	client.Main(func(ctx context.Context, c *client.Client) error {
		inSlot, err := client.Map(ctx, c, []Ask{{}})
		fmt.Println(model, inSlot)
		return err
	})
}
`

func runIn(t *testing.T, dir, goflags string, command ...string) *testnet.Process {
	t.Helper()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir = dir
	cmd.Env = []string{"GOFLAGS=" + goflags}
	return testnet.Start(t, cmd)
}

func TestWhatTheLinkerSetsReachesTheSlots(t *testing.T) {
	mostlyCompiles(t)
	dir := testnet.Module(t, map[string]string{"main.go": reporter})

	want(t, runIn(t, dir, "", "go", "run", "-ldflags=all=-X 'main.model=well tuned'", ".").Output(), "well tuned [well tuned]")

	built := filepath.Join(t.TempDir(), "built")
	runIn(t, dir, "", testnet.GoBuild(t, "./cmd/javelin"), "build", "--ldflags", "-X main.model=tuned", "-o", built).Output()
	want(t, runIn(t, dir, "", built).Output(), "tuned [tuned]")

	// The client is built without it, which spares compiling every package again. Its guest's build sees it.
	runIn(t, dir, "", "go", "build", "-o", built, ".").Output()
	want(t, runIn(t, dir, "-buildmode=pie -cover", built).Output(), "default [default]")
}

func TestUnderTrimpathTheLinkersFlagsAreFoundOrRefused(t *testing.T) {
	mostlyCompiles(t)
	dir := testnet.Module(t, map[string]string{"main.go": reporter})
	quiet := func(p *testnet.Process) string {
		out := p.Output()
		if strings.Contains(p.Stderr(), "-trimpath") {
			t.Error(p.Stderr())
		}
		return out
	}

	for range 2 { // the second time, `go run` has the executables in its cache
		want(t, quiet(runIn(t, dir, "", "go", "run", "-trimpath", ".")), "default [default]")
		runIn(t, dir, "", "go", "run", "-trimpath", "-ldflags", "-X main.model=tuned", ".").Fails("-trimpath and -ldflags.*GOFLAGS")
	}
	want(t, quiet(runIn(t, dir, "-trimpath -ldflags=-X=main.model=tuned", "go", "run", "main.go")), "tuned [tuned]")

	built := filepath.Join(t.TempDir(), "built")
	runIn(t, dir, "", "go", "build", "-trimpath", "-ldflags=-s -w", "-o", built, ".").Output()
	want(t, quiet(runIn(t, dir, "", built)), "default [default]")
	must(t, os.WriteFile(filepath.Join(dir, "main.go"), []byte(reporter+"// edited\n"), 0o600))
	built = moved(t, built)
	stale := runIn(t, dir, "", built)
	stale.Output()
	stale.Await("nothing confirms that hosts get its code")
}

func TestSlotsGetJustTheFilesThatWereRun(t *testing.T) {
	mostlyCompiles(t)
	files := map[string]string{
		"main.go":    reporter,
		"stray.go":   "package main\nfunc init() { model += \" stray\" }",
		"other.go":   "package main\nfunc main() {}",
		"setting.go": "package main\nvar _ = set()\nfunc set() int { model = name + where(); return 0 }",
		"name.go":    "package main\nconst name = \"set\"",
		"client.go":  "//go:build !javelin_guest\npackage main\nfunc where() string { return \" here\" }",
		"guest.go":   "//go:build javelin_guest\npackage main\nfunc where() string { return \" there\" }",
		"zones.go":   "package main\nimport _ \"time/tzdata\"",
		"paris.go":   "package main\nimport \"time\"\nfunc init() { z, _ := time.LoadLocation(\"Europe/Paris\"); model = z.String() }",
	}
	dir := testnet.Module(t, files)
	for args, expected := range map[string]string{
		"main.go":                              "default [default]",
		"main.go stray.go":                     "default stray [default stray]",
		"main.go setting.go name.go client.go": "set here [set there]",
		"main.go paris.go zones.go":            "Europe/Paris [Europe/Paris]",
	} {
		want(t, goRun(t, dir, strings.Fields(args)...).Output(), expected)
	}

	must(t, os.WriteFile(filepath.Join(dir, "rival.go"), []byte("package main\nconst name = \"rival\""), 0o600))
	goRun(t, dir, "main.go", "setting.go", "name.go", "client.go").Fails("(?s)undefined: name.*`go run .`")
}

func TestFlagsOfCobraTravelByCarry(t *testing.T) {
	mostlyCompiles(t)
	start, _, _ := strings.Cut(reporter, "\tclient.Main")
	program := strings.Replace(start, `"fmt"`, `"fmt"; "github.com/spf13/cobra"`, 1) + `
	root := &cobra.Command{RunE: func(cmd *cobra.Command, _ []string) error {
		c, err := client.Open(cmd.Context(), client.Config{Slots: 1})
		if err != nil {
			return err
		}
		defer c.Close()
		inSlot, err := client.Map(cmd.Context(), c, []Ask{{}})
		fmt.Println(model, inSlot)
		return err
	}}
	root.Flags().StringVar(&model, "model", "default", "")
	// CARRY
	client.Serve()
	_ = root.Execute()
}`
	carrying := strings.Replace(program, "// CARRY", `client.Carry("model", &model)`, 1)
	want(t, goRun(t, testnet.Module(t, map[string]string{"main.go": carrying}), ".", "--model", "tuned").Output(), "tuned [tuned]")
	unaware := goRun(t, testnet.Module(t, map[string]string{"main.go": program}), ".", "--model", "tuned")
	unaware.Output()
	unaware.Await("--model stays on this machine.*client.Carry")
}

// moved returns a program at a new path, where it remembers no guests.
func moved(t *testing.T, program string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), filepath.Base(program))
	must(t, os.Rename(program, path))
	return path
}
