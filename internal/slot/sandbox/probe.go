package sandbox

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/javelin/javelin/internal/slot/engine"
)

// doNothing is a module whose _start returns at once.
const doNothing = "\x00asm\x01\x00\x00\x00" + "\x01\x04\x01\x60\x00\x00" + "\x03\x02\x01\x00" + "\x07\x0a\x01\x06_start\x00\x00" + "\x0a\x04\x01\x02\x00\x0b"

// ProbeWasm runs a real slot.
func ProbeWasm(ctx context.Context) error {
	dir, err := os.MkdirTemp("", "javelin-probe-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	spec := Spec{Runner: Wasm, Guest: filepath.Join(dir, "guest"), Cache: dir, Memory: engine.Page}
	if err := os.WriteFile(spec.Guest, []byte(doNothing), 0o600); err != nil {
		return err
	}
	slot, err := Start(ctx, spec, func([]byte) {})
	if err != nil {
		return err
	}
	_, _, err = slot.Receive()
	if ending := slot.Close(err); ending.Cause != cleanExit {
		return errors.New(ending.Cause)
	}
	return nil
}
