// Package layout holds the rules that the source tree follows: which package may import which,
// and which packages must stay passive.
package layout

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/javelin/javelin/internal/test/testnet"
)

// listImports returns one field of `go list` for the packages in args. It shortens the module's paths to "./...".
func listImports(t *testing.T, field string, args ...string) []string {
	t.Helper()
	testnet.WatchSources(t)
	format := fmt.Sprintf(`{{join .%s "\n"}}`, field)
	cmd := exec.Command("go", append([]string{"list", "-f", format}, args...)...)
	cmd.Dir = testnet.Root()
	out, err := cmd.Output()
	if err != nil || len(out) == 0 {
		t.Fatalf("go list %v: %v", args, err)
	}
	return strings.Fields(strings.ReplaceAll(string(out), module, "./"))
}

// TestForbiddenImports holds the rules that the order of the floors doesn't imply.
func TestForbiddenImports(t *testing.T) {
	roles := []string{"./bns", "./broker", "./host", "./client"}
	rules := []struct {
		packages string
		field    string // "Deps" for imports at any depth
		never    []string
	}{
		{"./work/...", "Deps", append(roles, "net")},
		{"./deque", "Deps", append(roles, "net", "crypto/rand")},
		{
			"./deque ./internal/protocol/lease ./internal/protocol/limit", "Imports",
			[]string{"os", "io", "log", "sync", "math/rand"},
		},
		{"./host", "Deps", []string{"./broker", "./client"}},
		{"./broker", "Deps", []string{"./host", "./client", "./work"}},
		{"./bns", "Deps", []string{"./broker", "./host", "./client"}},
		{"./examples/...", "Imports", []string{"./internal"}},
		{"./examples/...", "TestImports", []string{"./internal"}},
		{"-tags javelin_guest ./client", "Deps", []string{"net", "os/exec", "./bns"}},
	}
	for _, rule := range rules {
		for _, path := range listImports(t, rule.field, strings.Fields(rule.packages)...) {
			// Seeded generators come from math/rand/v2. The test of passive packages keeps out its global one.
			if withinAny(path, rule.never) && path != "math/rand/v2" {
				t.Errorf("%s imports %s", rule.packages, path)
			}
		}
	}
}

// within reports whether path is the package parent, or one below it.
func within(path, parent string) bool {
	return path == parent || strings.HasPrefix(path, parent+"/")
}

func withinAny(path string, parents []string) bool {
	return slices.ContainsFunc(parents, func(parent string) bool { return within(path, parent) })
}
