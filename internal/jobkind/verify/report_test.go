package verify

import (
	"bytes"
	"errors"
	"testing"

	"github.com/javelin/javelin/deque"
	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/slot/guest"
)

// Whole jobs, with liars and faults, are in internal/test/sim.

// finished returns the report of a run that has computed its piece to result, and the bytes of its claim.
func finished(t *testing.T, run lease.ID, result string) (lease.Report, []byte) {
	t.Helper()
	call := guest.Call{Tree: []lease.Node{{State: lease.Done, Data: []byte(result)}}, Leaves: 1, Steps: 1}
	var claim bytes.Buffer
	if err := frame.Append(&claim, &call); err != nil {
		t.Fatal(err)
	}
	tree := []lease.Node{{State: lease.Done, Data: claim.Bytes()}}
	return lease.Report{Seq: 1, Update: &lease.Update{ID: run, Tree: tree}}, claim.Bytes()
}

func TestReceiveNeverLooksAtAClaimsBytes(t *testing.T) {
	ledger := deque.NewHome(deque.Probabilistic, 1)
	jury := New(Config{Quorum: 2}, ledger, 2, 0)
	jury.Add([]byte("6 × 7"), 0)
	for _, host := range []string{"a", "b"} {
		jury.Attach(Host{ID: host})
		if err := jury.Report(host, lease.Report{Status: &lease.Status{Want: 1}}); err != nil {
			t.Fatal(err)
		}
	}
	for range 2 {
		orders := jury.Flush(0).Orders
		granted := orders[len(orders)-1]
		report, claim := finished(t, granted.Order.Grant.ID, "42")
		parsed := Read(report)
		clear(claim)
		if err := jury.Receive(granted.Child, parsed); err != nil {
			t.Fatal(err)
		}
	}
	jury.Flush(0)
	result := ledger.Flush(0).Result
	if string(result) != "42" {
		t.Errorf("the result is %q", result)
	}
}

func TestReadLeavesTheRefusalOfASplitTrialToReceive(t *testing.T) {
	jury := New(Config{Quorum: 2}, deque.NewHome(deque.Probabilistic, 1), 2, 0)
	jury.Attach(Host{ID: "a"})
	parsed := Read(lease.Report{Update: &lease.Update{Tree: make([]lease.Node, 2)}})
	err := jury.Receive("a", parsed)
	if !errors.Is(err, ErrSplit) {
		t.Errorf("got %v", err)
	}
}
