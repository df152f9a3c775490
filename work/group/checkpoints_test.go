package group

import (
	"slices"
	"strings"
	"testing"

	"github.com/javelin/javelin/internal/slot/symbols"
)

func TestOnlyATableWithoutRestoreSparesThePrelude(t *testing.T) {
	if neverRestores() {
		t.Error("other tests of this program call Restore")
	}
	without := func(name string) bool {
		functions := slices.DeleteFunc(slices.Collect(symbols.Backward()), func(f symbols.Function) bool { return strings.Contains(f.Name, name) })
		return lacksRestore(slices.Values(functions))
	}
	if !without("askToRestore") {
		t.Error("a program without Restore keeps its preludes")
	}
	if without("/work/group.") {
		t.Error("a table that lacks the whole package was believed")
	}
}
