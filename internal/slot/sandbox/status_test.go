//go:build linux && (amd64 || arm64)

package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// statusWith is a guest's status in which each figure is 1, but for those given.
func statusWith(figures map[string]int) []byte {
	text := []byte("Name:\tguest\nState:\tR (running)\n")
	for _, name := range []string{"RssAnon", "VmData", "VmStk", "VmPTE", "VmSwap"} {
		text = fmt.Appendf(text, "%s:\t%8d kB\n", name, max(figures[name], 1))
	}
	return fmt.Appendf(text, "Threads:\t%d\n", max(figures["Threads"], 1))
}

func TestAllThatAGuestHoldsCounts(t *testing.T) {
	for _, c := range []struct {
		figures map[string]int
		want    error
	}{
		{map[string]int{"VmData": 998, "RssAnon": 998}, nil},
		{map[string]int{"VmData": 999}, errMemory},
		{map[string]int{"VmData": 500, "VmStk": 500}, errMemory},
		{map[string]int{"VmData": 500, "VmPTE": 500}, errMemory},
		{map[string]int{"RssAnon": 500, "VmSwap": 500}, errMemory},
	} {
		g := guard{memory: 1000 << 10}
		if got := g.look(statusWith(c.figures)); !errors.Is(got, c.want) {
			t.Errorf("%v: got %v, want %v", c.figures, got, c.want)
		}
	}
}

func TestThreadsAreBounded(t *testing.T) {
	g := guard{memory: 1 << 30}
	if err := g.look(statusWith(map[string]int{"Threads": maxThreads})); err != nil {
		t.Errorf("at the limit: %v", err)
	}
	if g.look(statusWith(map[string]int{"Threads": maxThreads + 1})) == nil {
		t.Error("one more thread was let through")
	}
}

func TestAStatusThatIsCutAnywhereEndsTheGuest(t *testing.T) {
	whole := statusWith(nil)
	for size := range len(whole) {
		g := guard{memory: 1 << 30}
		for range maxBlindLooks {
			if err := g.look(whole[:size]); err != nil {
				t.Fatalf("a guest that may be exiting was ended at once: %v", err)
			}
		}
		if err := g.look(whole[:size]); !errors.Is(err, errUnwatched) {
			t.Fatalf("%q: got %v", whole[:size], err)
		}
	}
}

func TestTheStatusOfAUserInManyGroupsIsReadWhole(t *testing.T) {
	status, err := openStatus(os.Getpid())
	if err != nil {
		t.Fatal(err)
	}
	own := string(status.read())
	_ = status.Close()
	path := filepath.Join(t.TempDir(), "status")
	long := strings.Replace(own, "\nGroups:\t", "\nGroups:\t"+strings.Repeat("1234567890 ", 65536), 1)
	if err := os.WriteFile(path, []byte(long), 0o600); err != nil {
		t.Fatal(err)
	}
	status.File, err = os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer status.Close()
	tight := guard{memory: 1 << 20}
	if err := tight.look(status.read()); !errors.Is(err, errMemory) || len(long) == len(own) {
		t.Errorf("got %v", err)
	}
	roomy := guard{memory: 1 << 50}
	if err := roomy.look(status.read()); err != nil || roomy.blindLooks > 0 {
		t.Errorf("this kernel's status lacks a figure: %v", err)
	}
}

func FuzzStatus(f *testing.F) {
	f.Add(statusWith(nil))
	f.Fuzz(func(t *testing.T, status []byte) {
		g := guard{memory: 1 << 30, blindLooks: maxBlindLooks}
		passed := g.look(status) == nil
		if text := string(status); passed && !strings.HasPrefix(text, "Name:\texe\n") && !strings.Contains(text, "\nVmStk:") {
			t.Errorf("%q passed with no figure for its stack", status)
		}
	})
}
