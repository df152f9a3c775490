package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/javelin/javelin/internal/storage/statedir"
	"github.com/javelin/javelin/internal/volunteer/agent"
	"github.com/javelin/javelin/internal/volunteer/autostart"
)

// How long an installed agent may take to start, and to leave its folder.
const (
	startWithin = 20 * time.Second
	stopWithin  = 3 * time.Second
)

func installCommand() *cobra.Command {
	var invite func() string
	var changes func() map[string]string
	cmd := dirSubcommand("install", "Start the agent now, and whenever this machine starts", func(ctx context.Context, dir string) error {
		return install(ctx, dir, invite(), changes())
	})
	invite = inviteFlag(cmd, "a host's invite, unless this host has joined before")
	changes = settingsFlags(cmd)
	cmd.PreRunE = refuseSudo
	return cmd
}

// refuseSudo keeps the agent out of root's folder, where the volunteer's own commands wouldn't find it.
func refuseSudo(cmd *cobra.Command, _ []string) error {
	if os.Geteuid() == 0 && os.Getenv("SUDO_USER") != "" && !cmd.Flags().Changed("dir") {
		return errors.New("under sudo this would be root's agent, not yours; run it without sudo, or give --dir if you mean root's")
	}
	return nil
}

// install defines the service by the folder that machines may share, since they then share a user's definition too.
func install(ctx context.Context, shared, invite string, changes map[string]string) error {
	program, err := lastingProgram()
	if err != nil {
		return err
	}
	shared, err = filepath.Abs(shared)
	if err != nil {
		return err
	}
	system, err := autostart.Open(ctx)
	if err != nil {
		return err
	}
	dir, err := agent.ClaimDir(ctx, shared)
	if err != nil {
		return err
	}
	// Enrolling first spares the service the invite, and a wrong one leaves a running service alone.
	if err := agent.Enrol(ctx, dir, invite, changes); err != nil {
		return err
	}
	if err := system.Stop(ctx); err != nil {
		return err
	}
	if err := awaitVacancy(ctx, dir); err != nil {
		return err
	}
	proxied, err := autostart.KeepProxy(dir)
	if err != nil {
		return err
	}
	warning, err := system.Install(ctx, program, shared)
	if err != nil {
		return err
	}
	err = retry(ctx, startWithin, func() error {
		_, err := agent.Tell(ctx, dir, agent.Ask)
		return err
	})
	if err != nil {
		return fmt.Errorf("the agent is installed, but hasn't started; see %s, or undo this with `javelin host uninstall`", system.Log(dir))
	}
	fmt.Printf("The agent in %s runs, and is set to start with this machine.\nIts log: %s\n", dir, system.Log(dir))
	if proxied {
		fmt.Println("It keeps using the proxy that is now in HTTPS_PROXY.")
	}
	if warning != "" {
		fmt.Println("warning:", warning)
	}
	return nil
}

func lastingProgram() (string, error) {
	program, err := os.Executable()
	if strings.Contains(filepath.ToSlash(program), "/go-build") {
		return "", errors.New("a program from `go run` doesn't last; run `go install ./cmd/javelin`, and then `javelin host install`")
	}
	return program, err
}

// awaitVacancy fails if an agent that was started by hand has the folder. A service may still be leaving it.
func awaitVacancy(ctx context.Context, dir string) error {
	return retry(ctx, stopWithin, func() error {
		lock, err := statedir.Lock(dir, "host")
		if err != nil {
			return err
		}
		return lock.Close()
	})
}

func retry(ctx context.Context, within time.Duration, try func() error) error {
	began := time.Now()
	for {
		err := try()
		if err == nil || ctx.Err() != nil || time.Since(began) > within {
			return err
		}
		time.Sleep(100 * time.Millisecond)
	}
}

func uninstallCommand() *cobra.Command {
	cmd := hostSubcommand("uninstall", "Stop the installed agent, and no longer start it with this machine", func(ctx context.Context, dir string) error {
		system, err := autostart.Open(ctx)
		if err != nil {
			return err
		}
		err = system.Uninstall(ctx)
		if errors.Is(err, autostart.ErrNotInstalled) {
			fmt.Println(err)
			return nil
		}
		if err != nil {
			return err
		}
		fmt.Println("The agent has stopped, and no longer starts with this machine. Its folder is kept.")
		return autostart.ForgetProxy(dir)
	})
	cmd.PreRunE = refuseSudo
	return cmd
}

func serviceCommand() *cobra.Command {
	cmd := dirSubcommand("service", "Run the agent for the service manager", func(ctx context.Context, shared string) error {
		dir, err := agent.ClaimDir(ctx, shared)
		if err != nil {
			return err
		}
		return autostart.Serve(ctx, dir, func(ctx context.Context) error {
			host := hostCommand()
			host.SilenceUsage = true
			host.SilenceErrors = true
			host.SetArgs([]string{"--dir", dir})
			return host.ExecuteContext(ctx)
		})
	})
	cmd.Hidden = true
	return cmd
}
