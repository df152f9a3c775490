//go:build unix

package autostart

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

const unitName = name + ".service"

// A weight counts only among a group's siblings, so the service gets a slice at the top. A dash in the name would nest it.
const (
	sliceName = "javelin_agent.slice"
	sliceText = `# Written by "javelin host install", which replaces any changes.
[Unit]
Description=Cores lent to Javelin

[Slice]
CPUWeight=1
`
)

// systemd gives root a unit of the system, and anyone else one of their own, which takes no rights.
type systemd struct {
	run  runner
	unit string // the path of the unit's file
	uid  int
}

func openSystemd(ctx context.Context) (System, error) {
	if !exists("/run/systemd/system") {
		return nil, errors.New("systemd doesn't run this machine; have its own init system, or an @reboot line in `crontab -e`, run `javelin host`")
	}
	s := systemd{run, "/etc/systemd/system/" + unitName, os.Geteuid()}
	if s.uid != 0 {
		config, err := os.UserConfigDir()
		if err != nil {
			return nil, err
		}
		s.unit = filepath.Join(config, "systemd", "user", unitName)
	}
	if err := s.control(ctx, "show", "--property=Version"); err != nil {
		return nil, fmt.Errorf("can't reach systemd: %w; log in as this user at the machine or by ssh, not through su, and try again", err)
	}
	return s, nil
}

func (s systemd) slice() string { return filepath.Join(filepath.Dir(s.unit), sliceName) }

func (s systemd) scope() string {
	if s.uid == 0 {
		return "--system"
	}
	return "--user"
}

func (s systemd) control(ctx context.Context, args ...string) error {
	return s.run(ctx, append([]string{"systemctl", s.scope()}, args...)...)
}

func (s systemd) Stop(ctx context.Context) error {
	if known := s.control(ctx, "cat", unitName) == nil; !known {
		return nil
	}
	return s.control(ctx, "stop", unitName)
}

func (s systemd) Install(ctx context.Context, program, dir string) (warning string, err error) {
	if strings.ContainsAny(program, `"'\`) {
		return "", fmt.Errorf("systemd runs no program with a quote or a backslash in its path; move %s to a folder such as /usr/local/bin", program)
	}
	if err := os.MkdirAll(filepath.Dir(s.unit), 0o755); err != nil {
		return "", err
	}
	if err := os.WriteFile(s.unit, []byte(s.text(program, dir)), 0o644); err != nil {
		return "", err
	}
	if err := os.WriteFile(s.slice(), []byte(sliceText), 0o644); err != nil {
		return "", err
	}
	// By their paths, since systemd may not share this shell's XDG_CONFIG_HOME. Enabling also reloads the units.
	if err := s.control(ctx, "link", s.slice()); err != nil {
		return "", err
	}
	if err := s.control(ctx, "enable", s.unit); err != nil {
		return "", err
	}
	if err := s.control(ctx, "start", unitName); err != nil {
		return "", err
	}
	if s.uid != 0 {
		uid := strconv.Itoa(s.uid)
		if err := s.run(ctx, "loginctl", "enable-linger", uid); err != nil {
			warning = fmt.Sprintf("it runs only while you are logged in, until you run `sudo loginctl enable-linger %s`; the cause: %v", uid, err)
		}
	}
	return warning, nil
}

// Uninstall leaves lingering on, since the user's other services may count on it.
func (s systemd) Uninstall(ctx context.Context) error {
	if !exists(s.unit) {
		return ErrNotInstalled
	}
	if err := errors.Join(s.Stop(ctx), s.control(ctx, "disable", unitName)); err != nil {
		return err
	}
	if exists(s.slice()) { // release 1 installed none
		if err := errors.Join(s.control(ctx, "disable", sliceName), os.Remove(s.slice())); err != nil {
			return err
		}
	}
	return errors.Join(os.Remove(s.unit), s.control(ctx, "daemon-reload"))
}

func (s systemd) Log(string) string {
	return fmt.Sprintf("`journalctl %s -u %s`", s.scope(), name)
}

func (s systemd) text(program, dir string) string {
	// systemd expands % in every word, and $ in all but the first.
	command := strconv.Quote(program)
	for _, word := range arguments(dir) {
		command += " " + strings.ReplaceAll(strconv.Quote(word), "$", "$$")
	}
	target := "default.target"
	if s.uid == 0 {
		target = "multi-user.target"
	}
	return fmt.Sprintf(`# Written by "javelin host install", which replaces any changes.
[Unit]
Description=Javelin volunteer's agent

[Service]
ExecStart=%s
Restart=on-failure
RestartSec=%.0f
# Only the agent is signalled, so that its slots can hand their work back.
KillMode=mixed
# A slot that is killed for its memory must not take the agent with it.
OOMPolicy=continue
# The nice value of a slot counts only within this service. The slice yields to everything beside it.
Slice=%s
NoNewPrivileges=yes

[Install]
WantedBy=%s
`, strings.ReplaceAll(command, "%", "%%"), restartAfter.Seconds(), sliceName, target)
}
