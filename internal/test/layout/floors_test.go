package layout

import (
	"strings"
	"testing"
)

// floors lists the module's folders, lowest first. A package may import from its own floor and from those below.
// It is on the floor of the longest folder that holds it.
var floors = [][]string{
	{"internal/protocol", "internal/ordered"},
	{"deque"},
	{"internal/storage"},
	{"internal/transport"},
	{"internal/ui"},
	{"internal/slot"},
	{"internal/jobkind", "internal/kept"},
	{"work"}, // work/worktest runs ranks with the home's own code
	{"internal/placement"},
	{"internal/home"},
	{"internal/dispatch", "internal/schedule", "internal/mirror", "internal/pool"},
	{"internal/cluster"},
	{"bns"},
	{"internal/cluster/roster", "internal/volunteer/pledge"}, // parts of the broker and of the host
	{"broker", "host"},
	{"internal/volunteer"},
	{"internal/server"},     // it serves browsers' hosts
	{"internal/researcher"}, // it embeds a server
	{"internal/server/web"}, // it reads what named jobs have kept
	{"client"},
	{"cmd", "examples", "deploy", "internal/test", "internal/e2e"},
}

const noFloor = -1

func floorOf(folder string) int {
	floor := noFloor
	longest := 0
	for level, parents := range floors {
		for _, parent := range parents {
			if within(folder, parent) && len(parent) > longest {
				floor = level
				longest = len(parent)
			}
		}
	}
	return floor
}

func floorFaults(s source) (faults []string) {
	own := floorOf(s.folder())
	if own == noFloor {
		return []string{s.fault(s.syntax, "%s is on no floor; move it onto one, or add it to the list", s.folder())}
	}
	if s.isTest() {
		return nil // a test may use any rig
	}
	for _, spec := range s.syntax.Imports {
		imported, ours := strings.CutPrefix(importPath(spec), module)
		if ours && floorOf(imported) > own {
			faults = append(faults, s.fault(spec, "%s imports %s, which is on a higher floor", s.folder(), imported))
		}
	}
	return faults
}

func TestNoPackageImportsFromAHigherFloor(t *testing.T) {
	for _, s := range sources(t) {
		for _, fault := range floorFaults(s) {
			t.Error(fault)
		}
	}
}

func TestTheRuleOfFloors(t *testing.T) {
	cases := []struct {
		folder, imported string
		faults           int
	}{
		{"broker", "deque", 0},
		{"internal/protocol/wire", "internal/protocol/lease", 0},
		{"internal/protocol/wire", "deque", 1},
		{"internal/cluster/roster", "bns", 0},
		{"internal/cluster/gossip", "bns", 1},
		{"hostile", "deque", 1}, // on no floor, though its name starts like one
	}
	for _, c := range cases {
		faults := floorFaults(sample(t, c.folder, `import "`+module+c.imported+`"`))
		if len(faults) != c.faults {
			t.Errorf("%s imports %s: got %q, want %d faults", c.folder, c.imported, faults, c.faults)
		}
	}
}
