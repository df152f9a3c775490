// Package child is what all of a host's sandboxes have in common. Each is this same program, started again: it is kept
// apart from the terminal, ends with its host, and is held to a share of its cores.
package child

import (
	"context"
	"os"
	"os/exec"
	"runtime"
)

// Self returns this program as a child, under another name. The caller gives it an environment.
func Self(ctx context.Context, name string) (*exec.Cmd, error) {
	self := "/proc/self/exe" // still this version if the file has been replaced
	if runtime.GOOS != "linux" {
		var err error
		self, err = os.Executable()
		if err != nil {
			return nil, err
		}
	}
	cmd := exec.CommandContext(ctx, self)
	cmd.Args = []string{name}
	cmd.SysProcAttr = Apart()
	return cmd, nil
}
