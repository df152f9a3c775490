// Package layout holds the rules of which package may import which.
package layout

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/javelin/javelin/internal/test/testnet"
)

const module = "github.com/javelin/javelin/"

// imports lists what the packages import, directly or, with "Deps", at any depth.
func imports(t *testing.T, field string, args ...string) []string {
	t.Helper()
	testnet.WatchSources(t)
	cmd := exec.Command("go", append([]string{"list", "-f", fmt.Sprintf(`{{join .%s "\n"}}`, field)}, args...)...)
	cmd.Dir = testnet.Root()
	out, err := cmd.Output()
	if err != nil || len(out) == 0 {
		t.Fatalf("go list %v: %v", args, err)
	}
	return strings.Fields(strings.ReplaceAll(string(out), module, "./"))
}

func TestImports(t *testing.T) {
	roles := []string{"./bns", "./broker", "./host", "./client"}
	for _, rule := range []struct {
		packages, field string
		never           []string
	}{
		{"./work/...", "Deps", append(roles, "net")},
		{"./deque", "Deps", append(roles, "net", "crypto/rand")},
		{"./deque ./internal/protocol/lease ./internal/protocol/limit", "Imports", []string{"os", "io", "log", "sync", "math/rand"}},
		{"./host", "Deps", []string{"./broker", "./client"}},
		{"./broker", "Deps", []string{"./host", "./client", "./work"}},
		{"./bns", "Deps", []string{"./broker", "./host", "./client"}},
		{"./examples/...", "Imports", []string{"./internal"}},
		{"./examples/...", "TestImports", []string{"./internal"}},
		{"-tags javelin_guest ./client", "Deps", []string{"net", "os/exec", "./bns"}},
	} {
		for _, path := range imports(t, rule.field, strings.Fields(rule.packages)...) {
			forbidden := func(never string) bool { return path == never || strings.HasPrefix(path, never+"/") }
			if slices.ContainsFunc(rule.never, forbidden) && path != "math/rand/v2" {
				t.Errorf("%s imports %s", rule.packages, path)
			}
		}
	}
}

func TestTheDequeHasNoClockAndNoGlobalRandomness(t *testing.T) {
	allowed := map[string][]string{"time": {"Duration", "Hour", "Minute", "Second", "Microsecond", "Millisecond"}, "rand": {"Rand", "New", "NewPCG"}}
	files, _ := filepath.Glob(filepath.Join(testnet.Root(), "deque", "*.go"))
	uses := 0
	for _, name := range slices.DeleteFunc(files, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			if use, ok := node.(*ast.SelectorExpr); ok && allowed[fmt.Sprint(use.X)] != nil {
				if uses++; !slices.Contains(allowed[fmt.Sprint(use.X)], use.Sel.Name) {
					t.Errorf("%s uses %s.%s", name, use.X, use.Sel)
				}
			}
		}
	}
	if uses == 0 {
		t.Error("no source was checked")
	}
}
