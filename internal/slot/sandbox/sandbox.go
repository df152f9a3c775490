// Package sandbox runs a guest in a child process that can do nothing but
// compute and talk to its host.
//
// The child is this same program. It sees an environment variable while this
// package is initialised, and becomes the slot before its own main can run.
package sandbox

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"

	"github.com/javelin/javelin/internal/slot/child"
)

// Runner is a way to confine a guest.
type Runner string

// The runners. Auto is only a wish: Choose turns it into one of the others.
const (
	Auto   Runner = "auto"
	Native Runner = "native"
	Wasm   Runner = "wasm"
)

// Platform is the GOOS/GOARCH of the guests that r runs.
func (r Runner) Platform() string {
	if r == Native {
		return "linux/" + runtime.GOARCH
	}
	return "wasip1/wasm"
}

// Check refuses a word that names no runner.
func (r Runner) Check() error {
	if r != Auto && r != Native && r != Wasm {
		return fmt.Errorf("there is no runner %q; use auto, native or wasm", r)
	}
	return nil
}

// Choose returns the runner to use and, if Auto had to settle for wasm, the reason.
func Choose(ctx context.Context, wish Runner) (runner Runner, reason string, err error) {
	if err := wish.Check(); err != nil || wish == Wasm {
		return wish, "", err
	}
	err = probeNative(ctx)
	switch {
	case err == nil:
		return Native, "", nil
	case wish == Auto:
		return Wasm, err.Error(), nil
	}
	return "", "", fmt.Errorf("the native runner can't confine guests here: %w; use --runner wasm", err)
}

// Spec describes a slot.
type Spec struct {
	Runner Runner
	Guest  string // the program's file
	Cache  string // a folder for what wasm compiles from it
	Memory int64  // the limit, in bytes
	Share  int    // of each core, in percent, unless zero
	Cores  int    // how many it may use, if more than one
	Lowest bool   // gives the process the lowest priority
	// Control, unless nil, freezes and measures the slot, and has the share from then on.
	Control *child.Control `json:"-"`
}

// launch is what the child is told.
type launch struct {
	Spec
	Probe          bool
	Replies, Calls uintptr // the child's ends of the talk
}

const launchVariable = "JAVELIN_SLOT"

// exitLauncher is the status of a child that failed before its guest ran.
const exitLauncher = 125

func init() {
	encoded, ok := os.LookupEnv(launchVariable)
	if !ok {
		return
	}
	if err := becomeSlot(encoded); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(exitLauncher)
	}
	os.Exit(0)
}

// becomeSlot runs the guest that an encoded launch describes.
func becomeSlot(encoded string) error {
	var l launch
	if err := json.Unmarshal([]byte(encoded), &l); err != nil {
		return err
	}
	if l.Lowest {
		child.Yield()
	}
	if l.Runner == Native {
		return becomeNative(l)
	}
	return becomeWasm(l)
}

// command returns the child, with nothing of this process's environment.
func command(ctx context.Context, l launch, replies, calls *os.File) (*exec.Cmd, error) {
	cmd, err := child.Self(ctx, "javelin-slot")
	if err != nil {
		return nil, err
	}
	l.Replies, l.Calls, err = isolate(cmd, replies, calls)
	if err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(l)
	cmd.Env = []string{launchVariable + "=" + string(encoded)}
	return cmd, err
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return line
}
