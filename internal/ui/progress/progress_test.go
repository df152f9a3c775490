package progress

import (
	"strings"
	"testing"
	"time"
)

func lineAfter(m *Meter, seconds int, share func(second int) float64) (line string) {
	for s := range seconds + 1 {
		line = m.Line(Sample{At: time.Duration(s) * time.Second, Leaves: uint64(1500 * s), Share: share(s), Hosts: 3})
	}
	return line
}

func TestLines(t *testing.T) {
	steady := func(s int) float64 { return float64(s) / 128 }
	for want, got := range map[string]string{
		"0 pieces done, 3 hosts":                                            lineAfter(&Meter{}, 0, steady),
		"48,000 pieces done, 1,500/s, 3 hosts, about 1m37s left":            lineAfter(&Meter{}, 32, steady),
		"48,000 of 192,000 pieces done, 1,500/s, 3 hosts, about 1m37s left": lineAfter(&Meter{Total: 192_000}, 32, steady),
		// An unbalanced tree: nearly all of the share goes at once, and then nothing.
		"48,000 pieces done, 1,500/s, 3 hosts": lineAfter(&Meter{}, 32, func(s int) float64 { return min(float64(s), 0.99) }),
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTheStatusLineMakesWay(t *testing.T) {
	var screen strings.Builder
	d := &Display{out: &output{file: &screen}, terminal: true}
	d.Status("working")
	d.Print("half a line\x1b[2J")
	d.Aside(func() { d.Note("a note") })
	d.Status("")
	const status, erase = "\x1b7\x1b[?7lworking\x1b[?7h\x1b8", "\x1b[K"
	if want := status + erase + "half a line\uFFFD[2J" + status + erase + "\njavelin: a note\n" + status + erase; screen.String() != want {
		t.Errorf("got %q", screen.String())
	}
}
