package sandbox

import "testing"

func TestAWasmSlotStarts(t *testing.T) {
	if err := ProbeWasm(t.Context()); err != nil {
		t.Error(err)
	}
}
