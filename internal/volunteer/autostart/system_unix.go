//go:build unix

package autostart

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
)

// Open returns this machine's service manager, if this process may use it.
func Open(ctx context.Context) (System, error) {
	if runtime.GOOS == "darwin" {
		return openLaunchd(ctx)
	}
	return openSystemd(ctx)
}

// answer has nothing to do: these managers speak in signals and exit statuses.
func answer(ctx context.Context, agent func(context.Context) error) error { return agent(ctx) }

// runner runs a command. Its error has what that printed.
type runner func(ctx context.Context, command ...string) error

func run(ctx context.Context, command ...string) error {
	if out, err := exec.CommandContext(ctx, command[0], command[1:]...).CombinedOutput(); err != nil {
		out = bytes.TrimSpace(out)
		if len(out) > 0 {
			err = fmt.Errorf("%s (%w)", out, err)
		}
		return fmt.Errorf("`%s`: %w", strings.Join(command, " "), err)
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
