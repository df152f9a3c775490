package timeline

import (
	"reflect"
	"strings"
	"testing"
	"time"
)

func TestARowShowsWorkGapsStealsAndDeathAtAnyAge(t *testing.T) {
	const unit = 1024 * time.Millisecond
	var line Timeline
	var host Recorder
	for _, e := range []struct {
		at   time.Duration
		kind Kind
	}{{10 * unit, Work}, {50 * unit, Idle}, {50*unit + blink/2, Work}, {100 * unit, Idle}, {120 * unit, Steal}} {
		host.Note(1, e.kind, e.at)
		if e.kind != Idle {
			line.Add("h", host.Take(e.at+unit), e.at+unit)
		}
	}
	line.Leave("h", true, 150*unit)
	want := Row{Host: "h", Slot: 2, Steals: []int{120}, Deaths: []int{150}}
	want.Work = strings.Repeat(" ", 10) + strings.Repeat("9", 90) + strings.Repeat("0", 20) + strings.Repeat("9", 30) + "0" + strings.Repeat(" ", 50)
	if got := line.View(0, 10, 200*unit); got.Total != 1 || got.StepSeconds != unit.Seconds() || !reflect.DeepEqual(got.Rows[0], want) {
		t.Errorf("got %+v", got)
	}
	if got := line.View(0, 10, 1000*time.Hour); got.Steps > steps || !reflect.DeepEqual(got.Rows[0].Deaths, []int{0}) {
		t.Errorf("much later: %+v", got)
	}
}

func TestAHostThatDiesWithWorkBeforeItsFirstEventIsShown(t *testing.T) {
	var line Timeline
	line.Leave("idle", false, 0)
	line.Leave("busy", true, 0)
	if v := line.View(0, 10, time.Second); v.Total != 1 || v.Rows[0].Host != "busy" || len(v.Rows[0].Deaths) != 1 {
		t.Errorf("got %+v", v)
	}
}

func TestAHostCantGrowATimelinePastItsBounds(t *testing.T) {
	var line Timeline
	for i := range 100 {
		line.Add(strings.Repeat("h", i), []Event{{Slot: -1}, {Slot: 1 << 40}, {Slot: 1000, Ago: -time.Hour}, {Slot: 0, Kind: 200, Ago: 1 << 62}}, time.Second)
	}
	if v := line.View(1, 3, time.Second); line.rows > MaxRows || len(v.Rows) != 3 || len(v.Rows[0].Work) != v.Steps {
		t.Errorf("%d rows, and %+v", line.rows, v)
	}
}

func TestAStepIsSlowUntilItsSlotsNextEvent(t *testing.T) {
	var line Timeline
	line.Add("a", []Event{{Kind: Work, Ago: 9 * time.Second}, {Kind: Slow, Ago: 6 * time.Second}, {Slot: 1, Kind: Slow, Ago: 8 * time.Second}}, time.Minute)
	line.Add("b", []Event{{Kind: Slow, Ago: time.Minute}, {Kind: Work}}, time.Minute)
	if got := line.Slowest(5, 2*time.Minute); !reflect.DeepEqual(got, []SlowStep{{Host: "a", Slot: 2, Seconds: 68}, {Host: "a", Slot: 1, Seconds: 66}}) {
		t.Errorf("got %+v", got)
	}
}
