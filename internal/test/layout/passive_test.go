package layout

import (
	"go/ast"
	"path"
	"slices"
	"strings"
	"testing"
)

// passive lists the folders whose packages only decide. Their callers bring the time, the randomness and all I/O,
// so the simulator can run them and replay any run from its seed.
var passive = []string{
	"deque",
	"internal/dispatch",
	"internal/home",
	"internal/jobkind",
	"internal/kept",
	"internal/mirror",
	"internal/ordered",
	"internal/placement",
	"internal/pool",
	"internal/schedule",
	"internal/slot/office",
}

var (
	activeImports  = []string{"net", "os", "sync", "syscall", "crypto/rand"}
	clockFunctions = []string{"Now", "Since", "Until", "Sleep", "After", "AfterFunc", "Tick", "NewTimer", "NewTicker"}
	generatorTypes = []string{"Rand", "Source", "PCG", "ChaCha8", "Zipf"}
)

// isActive reports whether a name in an imported package uses the clock or the global random generator.
func isActive(imported, name string) bool {
	switch imported {
	case "time":
		return slices.Contains(clockFunctions, name)
	case "math/rand", "math/rand/v2":
		return !strings.HasPrefix(name, "New") && !slices.Contains(generatorTypes, name)
	}
	return false
}

// localName is what a file calls an imported package.
func localName(spec *ast.ImportSpec) string {
	if spec.Name != nil {
		return spec.Name.Name
	}
	return path.Base(strings.TrimSuffix(importPath(spec), "/v2"))
}

func passivityFaults(s source) (faults []string) {
	imported := map[string]string{} // paths, by local name
	for _, spec := range s.syntax.Imports {
		imported[localName(spec)] = importPath(spec)
		if withinAny(importPath(spec), activeImports) {
			faults = append(faults, s.fault(spec, "a passive package imports %s", importPath(spec)))
		}
	}
	for node := range ast.Preorder(s.syntax) {
		switch node := node.(type) {
		case *ast.GoStmt:
			faults = append(faults, s.fault(node, "a passive package starts a goroutine"))
		case *ast.SelectorExpr:
			qualifier, ok := node.X.(*ast.Ident)
			if ok && isActive(imported[qualifier.Name], node.Sel.Name) {
				faults = append(faults, s.fault(node, "a passive package uses %s.%s", qualifier, node.Sel))
			}
		}
	}
	return faults
}

func TestPassivePackagesHaveNoClockRandomnessOrIO(t *testing.T) {
	checked := 0
	for _, s := range sources(t) {
		if s.isTest() || !withinAny(s.folder(), passive) {
			continue
		}
		checked++
		for _, fault := range passivityFaults(s) {
			t.Error(fault)
		}
	}
	if checked == 0 {
		t.Error("no source was checked")
	}
}

func TestTheRuleOfPassivity(t *testing.T) {
	for text, want := range map[string]int{
		`import "time"; const d = 2 * time.Second`:                  0,
		`import "time"; var now = time.Now`:                         1,
		`import clock "time"; var c = clock.After(1)`:               1,
		`import "math/rand/v2"; var r = rand.New(rand.NewPCG(1,2))`: 0,
		`import "math/rand/v2"; var n = rand.IntN(2)`:               1,
		`import "sync/atomic"`:                                      1,
		`func f() { go f() }`:                                       1,
	} {
		if faults := passivityFaults(sample(t, "deque", text)); len(faults) != want {
			t.Errorf("%s: got %q, want %d faults", text, faults, want)
		}
	}
}
