// Package autostart has the system's service manager run the agent whenever the machine is on.
//
// Each manager restarts an agent that fails, but not one that was drained. Its definition of the
// service is public, so that holds only the program and the folder, and no invite or proxy password.
package autostart

import (
	"context"
	"errors"
	"time"
)

// name differs from that of the Debian package's unit, which this must not replace.
const name = "javelin-agent"

// restartAfter keeps an agent that can't start from filling its log.
const restartAfter = 30 * time.Second

// stopWithin is how long a service may take to stop.
const stopWithin = 30 * time.Second

// ErrNotInstalled says that there is no service to remove.
var ErrNotInstalled = errors.New("the agent isn't set to start with this machine")

// System is a service manager.
type System interface {
	// Stop ends the service, if there is one and it runs.
	Stop(ctx context.Context) error
	// Install defines the service, or replaces it, and starts it. A warning says how it falls short.
	Install(ctx context.Context, program, dir string) (warning string, err error)
	// Uninstall stops the service and removes it.
	Uninstall(ctx context.Context) error
	// Log says where to read what the agent in dir logs.
	Log(dir string) string
}

// arguments name the command that calls Serve.
func arguments(dir string) []string { return []string{"host", "service", "--dir", dir} }
