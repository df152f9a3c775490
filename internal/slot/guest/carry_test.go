//go:build !javelin_guest

package guest

import (
	"reflect"
	"strings"
	"testing"
)

func forgetCarried() { carried.variables = nil }

func TestACarriedVariableReplacesTheSlotsWhole(t *testing.T) {
	t.Cleanup(forgetCarried)
	weights := map[string]int{"given": 1}
	Carry("weights", &weights)
	flags, err := Carried()
	if err != nil {
		t.Fatal(err)
	}

	weights = map[string]int{"the slot's default": 2}
	err = new(server).setFlags(flags)

	if err != nil || !reflect.DeepEqual(weights, map[string]int{"given": 1}) {
		t.Errorf("got %v, %v", weights, err)
	}
	forgetCarried()
	if err := new(server).setFlags(flags); err == nil || !strings.Contains(err.Error(), "before client.Serve") {
		t.Errorf("in a slot that never reached Carry: %v", err)
	}
}

func TestWhatCantBeCarried(t *testing.T) {
	t.Cleanup(forgetCarried)
	for want, carry := range map[string]func(){
		"holds an invite": func() { Carry("a", &[]string{"javelin1-client-" + strings.Repeat("a", 60)}) },
		"a func means":    func() { Carry("a", new(func())) },
		`"a" twice`: func() {
			Carry("a", new(int))
			Carry("a", new(int))
		},
	} {
		forgetCarried()
		carry()
		if _, err := Carried(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
