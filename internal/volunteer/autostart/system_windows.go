package autostart

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/svc"
	"golang.org/x/sys/windows/svc/mgr"
)

// services is the Windows service manager. Its handle lasts as long as the command.
type services struct{ *mgr.Mgr }

// Open returns this machine's service manager, if this process may use it.
func Open(context.Context) (System, error) {
	m, err := mgr.Connect()
	if errors.Is(err, windows.ERROR_ACCESS_DENIED) {
		return nil, errors.New(`this takes an administrator's rights; open a terminal with "Run as administrator", and try again there`)
	} else if err != nil {
		return nil, fmt.Errorf("can't reach the service manager: %w; run `javelin host` in a terminal instead", err)
	}
	return services{m}, nil
}

// with does something to the service, if there is one.
func (m services) with(do func(*mgr.Service) error) error {
	s, err := m.OpenService(name)
	if errors.Is(err, windows.ERROR_SERVICE_DOES_NOT_EXIST) {
		return ErrNotInstalled
	} else if err != nil {
		return fmt.Errorf("opening the service %s: %w", name, err)
	}
	defer s.Close()
	return do(s)
}

func (m services) Stop(ctx context.Context) error {
	if err := m.with(func(s *mgr.Service) error { return stop(ctx, s) }); !errors.Is(err, ErrNotInstalled) {
		return err
	}
	return nil
}

func stop(ctx context.Context, s *mgr.Service) error {
	ctx, cancel := context.WithTimeout(ctx, stopWithin)
	defer cancel()
	for ctx.Err() == nil {
		status, err := s.Query()
		if err != nil || status.State == svc.Stopped {
			return err
		}
		if status.State == svc.Running {
			_, _ = s.Control(svc.Stop) // the next look tells
		}
		time.Sleep(100 * time.Millisecond)
	}
	return fmt.Errorf("the service %s doesn't stop; end it in Task Manager, and try again", name)
}

func (m services) Install(_ context.Context, program, dir string) (warning string, err error) {
	if err := admit(program, dir); err != nil {
		return "", err
	}
	err = m.with(func(s *mgr.Service) error { return redefine(s, program, dir) })
	if errors.Is(err, ErrNotInstalled) {
		err = m.create(program, dir)
	}
	if err != nil {
		return "", fmt.Errorf("defining the service %s: %w; close the Services window if it is open, and try again", name, err)
	}
	err = m.with(func(s *mgr.Service) error {
		if err := restartOnFailure(s); err != nil {
			warning = "Windows won't restart it after a failure, unless you set that under Recovery in the Services window; the cause: " + err.Error()
		}
		if err := s.Start(); err != nil {
			return fmt.Errorf("starting the service %s: %w; see the System log in Event Viewer", name, err)
		}
		return nil
	})
	return warning, err
}

func (m services) create(program, dir string) error {
	config := mgr.Config{
		StartType:        mgr.StartAutomatic,
		ErrorControl:     mgr.ErrorNormal,
		ServiceStartName: account,
		DisplayName:      "Javelin",
		Description:      "Lends this machine's cores to a Javelin network.",
	}
	s, err := m.CreateService(name, program, config, arguments(dir)...)
	if err != nil {
		return err
	}
	return s.Close()
}

// redefine changes an installed service's command. It keeps whatever else an administrator has changed.
func redefine(s *mgr.Service, program, dir string) error {
	command, err := windows.UTF16PtrFromString(windows.ComposeCommandLine(append([]string{program}, arguments(dir)...)))
	if err != nil {
		return err
	}
	const same = windows.SERVICE_NO_CHANGE
	return windows.ChangeServiceConfig(s.Handle, same, mgr.StartAutomatic, same, command, nil, nil, nil, nil, nil, nil)
}

func restartOnFailure(s *mgr.Service) error {
	const forgetAfter = 24 * 60 * 60 // seconds; the last action repeats, so the count is of no matter
	if err := s.SetRecoveryActions([]mgr.RecoveryAction{{Type: mgr.ServiceRestart, Delay: restartAfter}}, forgetAfter); err != nil {
		return err
	}
	return s.SetRecoveryActionsOnNonCrashFailures(true)
}

func (m services) Uninstall(ctx context.Context) error {
	return m.with(func(s *mgr.Service) error {
		if err := stop(ctx, s); err != nil {
			return err
		}
		return s.Delete()
	})
}

func (services) Log(dir string) string { return logPath(dir) }
