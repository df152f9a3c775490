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

// firstGoBlock returns the first Go code in a page.
func firstGoBlock(t *testing.T, page string) string {
	t.Helper()
	return goBlockFrom(t, page, "")
}

// goBlockFrom returns the first that starts with some text.
func goBlockFrom(t *testing.T, page, start string) string {
	t.Helper()
	_, rest, _ := strings.Cut(testnet.ReadFile(t, page), "```go\n"+start)
	code, _, _ := strings.Cut(rest, "```")
	return start + code
}

func TestTheREADMEsProgramTheGuidesTestAndTheClientsExample(t *testing.T) {
	mostlyCompiles(t)
	module := testnet.Module(t, map[string]string{
		"main.go":         firstGoBlock(t, "README.md"),
		"main_test.go":    "package main\nimport (\"testing\"; \"github.com/javelin/javelin/work/worktest\")\n" + goBlockFrom(t, "docs/researcher.md", "func Test"),
		"example/main.go": strings.NewReplacer("//go:build !javelin_guest", "", "package client_test", "package main", "func Example()", "func main()").Replace(testnet.ReadFile(t, "client/example_test.go")),
	})
	want(t, goRun(t, module, ".").Output(), "78498")
	want(t, goRun(t, module, "./example").Output(), "[1 4 9]")
	test := exec.Command("go", "test", "-vet=off", "-v")
	test.Dir = module
	if out := testnet.Start(t, test).Output(); !strings.Contains(out, "PASS: TestPrimes") {
		t.Error(out)
	}
}

func TestTheProgramThatSharesData(t *testing.T) {
	mostlyCompiles(t)
	module := testnet.Module(t, map[string]string{
		"main.go":  firstGoBlock(t, "docs/resources.md"),
		"book.txt": strings.Repeat("banana\n", 400_000),
	})
	want(t, goRun(t, module, ".", "book.txt").Output(), "1200000 of 2800000 bytes are a")
}

func TestTheProgramOfRanks(t *testing.T) {
	mostlyCompiles(t)
	want(t, goRun(t, testnet.Module(t, map[string]string{"main.go": firstGoBlock(t, "docs/groups.md")}), ".").Output(), "3.141593")
}

func TestTheProgramThatTurnsOneFolderIntoAnother(t *testing.T) {
	mostlyCompiles(t)
	program := firstGoBlock(t, "docs/campaigns.md")
	if lines := strings.Count(program, "\n"); lines >= 40 {
		t.Errorf("it has %d lines", lines)
	}
	module := testnet.Module(t, map[string]string{"main.go": program, "in/a": "one", "in/b": "tw\xff"})
	r := newResearcher(t, "")
	r.run("go", "run -C "+module+" .").Output()
	must(t, os.WriteFile(filepath.Join(module, "in", "b"), []byte("two"), 0o600), os.RemoveAll(filepath.Join(module, "out")))
	again := r.run("go", "run -C "+module+" .")
	again.Output()
	again.Await("1 piece.* and 1 reused")
	for name, expected := range map[string]string{"a": "ONE", "b": "TWO"} {
		text, err := os.ReadFile(filepath.Join(module, "out", name))
		must(t, err)
		want(t, string(text), expected)
	}
}
