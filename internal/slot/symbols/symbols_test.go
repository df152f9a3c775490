package symbols

import (
	"strings"
	"testing"
)

//go:noinline
func called() int { return 1 }

//go:noinline
func neverCalled() int { return 2 } //nolint:unused // the test is that the linker drops it

func TestTheTableHasAllThatIsCalledAndNothingElse(t *testing.T) {
	found := map[string]bool{}
	var earliest uintptr
	for f := range Backward() {
		if f.Start >= f.End || earliest != 0 && f.End != earliest {
			t.Fatalf("%+v doesn't lead up to %#x", f, earliest)
		}
		earliest = f.Start
		found[f.Name[strings.LastIndex(f.Name, "/")+1:]] = true
	}
	called()
	for name, want := range map[string]bool{"symbols.called": true, "symbols.neverCalled": false, "main.main": true, "runtime.main": true} {
		if found[name] != want {
			t.Errorf("%s is in the table: %v", name, found[name])
		}
	}
}
