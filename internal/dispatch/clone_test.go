package dispatch

import (
	"fmt"
	"testing"
)

// admits reports whether a process with the identity "image" is let in.
func (r *rig) admits(instance string) (*fakeHost, bool) {
	hello := oneSlot()
	hello.Instance = instance
	h := &fakeHost{rig: r}
	h.Host, _ = r.AddHost("image", "image", &hello, h)
	return h, h.Host != nil
}

func TestAHostMayReconnectAndRestartAnyNumberOfTimes(t *testing.T) {
	r := newRig(t)
	for i := range 100 {
		if _, admitted := r.admits(fmt.Sprint(i / 2)); !admitted {
			t.Fatalf("connection %d was refused", i)
		}
	}
}

func TestClonesTakeTurnsOnlyWhenTheHolderLeaves(t *testing.T) {
	r := newRig(t)
	var holder *fakeHost
	for i, step := range []struct {
		instance string
		admitted bool
	}{{"a", true}, {"b", true}, {"a", false}, {"c", false}, {"b", true}, {"a", false}} {
		h, admitted := r.admits(step.instance)
		if admitted != step.admitted {
			t.Fatalf("step %d: admitted is %v", i, admitted)
		}
		if admitted {
			holder = h
		}
	}
	holder.Leave()
	if _, admitted := r.admits("a"); !admitted {
		t.Error("the identity stays taken")
	}
}
