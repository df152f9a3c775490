package campaign

import (
	"strings"
	"testing"

	"github.com/javelin/javelin/internal/kept"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/spec"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/slot/guest"
)

func overviewOfPool(running ...wire.AtWork) *overviewer {
	o := newOverviewer()
	o.begin(&wire.Head{Name: wire.Name{Scope: "scope"}, Running: running})
	return o
}

func TestAnOverviewOfALargeJobIsBoundedAndStillHasWhatRunsAndFails(t *testing.T) {
	const items, running = 2 * maxItems, 2*maxItems - 1
	o := overviewOfPool(wire.AtWork{Host: "slow", Items: spec.Span{First: running, Count: 1}})
	for i := range items {
		o.noteItem(kept.Item{Position: i, Index: 100 + i})
		o.addText(Text{Text: strings.Repeat("x", 100)})
	}
	for i := range maxFailures + 1 {
		o.noteFailure(lease.Failure{Index: maxItems + i, Stderr: strings.Repeat("x", 2*maxCause)}, true)
	}
	o.finish()
	if last := o.Items[len(o.Items)-1]; len(o.Items)+o.Unlisted != items || len(o.Items) != maxItems+1 || last.State != ItemRunning || last.Host != "slow" {
		t.Errorf("%d items are listed and %d not, the last %+v", len(o.Items), o.Unlisted, last)
	}
	if first := o.Failures[0]; len(o.Failures) != maxFailures || first.Index != 100+maxItems || len(first.Stderr) != maxCause {
		t.Errorf("it has %d failures, the first of item %d", len(o.Failures), first.Index)
	}
	if len(o.Texts) != maxText/(100+textOverhead) || !o.TextCut {
		t.Errorf("it has %d texts", len(o.Texts))
	}
}

func TestAnItemThatALaterRunSentAgainIsListedOnce(t *testing.T) {
	o := overviewOfPool()
	for position, index := range []int{0, 1, 0, 1} {
		o.noteItem(kept.Item{Position: position, Index: index})
	}
	o.noteFailure(lease.Failure{Index: 0}, false)
	o.noteWithdrawn(1)
	o.noteOutput(guest.Output{Position: 2})
	o.finish()
	if len(o.Items) != 2 || o.Items[0].State != ItemDone || o.Items[1].State != ItemWaiting || len(o.Failures) > 0 {
		t.Errorf("it has %+v", o.Overview)
	}
}
