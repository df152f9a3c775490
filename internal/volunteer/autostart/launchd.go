//go:build unix

package autostart

import (
	"context"
	"errors"
	"fmt"
	"html"
	"os"
	"os/user"
	"time"
)

// launchd gets a daemon, since its agents start only at a login. The daemon runs as the
// volunteer, and only the commands that define it go through sudo, so the folder stays theirs.
type launchd struct {
	run   runner
	plist string
	user  string
}

func openLaunchd(ctx context.Context) (System, error) {
	volunteer, err := user.Current()
	if err != nil {
		return nil, err
	}
	if err := run(ctx, "sudo", "-v", "-p", "Password of %u, to change what starts with this machine: "); err != nil {
		return nil, fmt.Errorf("this takes an administrator's rights: %w; run it in a terminal, from an administrator's account", err)
	}
	return launchd{run, "/Library/LaunchDaemons/" + name + ".plist", volunteer.Username}, nil
}

func (l launchd) Stop(ctx context.Context) error {
	if !l.isLoaded(ctx) {
		return nil
	}
	// bootout returns before the daemon has gone, at times with "Operation now in progress". Until then a bootstrap fails.
	bootoutErr := l.run(ctx, "sudo", "launchctl", "bootout", "system/"+name)
	for began := time.Now(); l.isLoaded(ctx); time.Sleep(100 * time.Millisecond) {
		if time.Since(began) > stopWithin {
			stuck := fmt.Errorf("the daemon %s doesn't stop; end it in Activity Monitor, and try again", name)
			return errors.Join(bootoutErr, stuck)
		}
	}
	return ctx.Err()
}

func (l launchd) isLoaded(ctx context.Context) bool {
	return l.run(ctx, "launchctl", "print", "system/"+name) == nil
}

func (l launchd) Install(ctx context.Context, program, dir string) (warning string, err error) {
	draft, err := os.CreateTemp("", name)
	if err != nil {
		return "", err
	}
	defer os.Remove(draft.Name())
	_, err = draft.WriteString(l.text(program, dir))
	if err := errors.Join(err, draft.Close()); err != nil {
		return "", err
	}
	if err := l.run(ctx, "sudo", "install", "-m", "644", "-o", "root", "-g", "wheel", draft.Name(), l.plist); err != nil {
		return "", err
	}
	return "", l.run(ctx, "sudo", "launchctl", "bootstrap", "system", l.plist)
}

func (l launchd) Uninstall(ctx context.Context) error {
	if !exists(l.plist) {
		return ErrNotInstalled
	}
	if err := l.Stop(ctx); err != nil {
		return err
	}
	return l.run(ctx, "sudo", "rm", l.plist)
}

func (launchd) Log(dir string) string { return logPath(dir) }

func (l launchd) text(program, dir string) string {
	command := ""
	for _, word := range append([]string{program}, arguments(dir)...) {
		command += "<string>" + html.EscapeString(word) + "</string>"
	}
	return fmt.Sprintf(`<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
	<key>Label</key><string>%s</string>
	<key>ProgramArguments</key><array>%s</array>
	<key>UserName</key><string>%s</string>
	<key>RunAtLoad</key><true/>
	<key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
	<key>ThrottleInterval</key><integer>%.0f</integer>
</dict>
</plist>
`, name, command, html.EscapeString(l.user), restartAfter.Seconds())
}
