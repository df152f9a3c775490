package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/javelin/javelin/host"
	"github.com/javelin/javelin/internal/transport/identity"
	"github.com/javelin/javelin/internal/volunteer/agent"
)

func hostDirFlag(cmd *cobra.Command, dir *string) {
	dirFlag(cmd, dir, "host", "the `folder` for this host's identity, settings and caches")
}

func hostCommand() *cobra.Command {
	var config host.Config
	cmd := &cobra.Command{
		Use: "host", Short: "Lend this machine's cores to a network",
		Long: "Lend this machine's cores to a network. The limits that you give are kept for later starts.",
	}
	hostDirFlag(cmd, &config.Dir)
	invite := inviteFlag(cmd, "a host's invite, needed on the first start")
	changes := settingsFlags(cmd)
	cmd.AddCommand(hostStatusCommand(), setCommand(), drainCommand(), installCommand(), uninstallCommand(), serviceCommand(),
		pauseCommand(), resumeCommand())
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) (err error) {
		if !cmd.Flags().Changed("dir") {
			config.Dir, err = agent.ClaimDir(cmd.Context(), config.Dir)
		}
		return err
	}
	return serve(cmd, &config.Dir, "health and metrics", func(ctx context.Context, r running) error {
		config.Invite = invite()
		config.Log = r.log
		config.Metrics = r.metrics
		// A researcher who also volunteers has a client's invite in the environment.
		if i, _ := identity.ParseInvite(config.Invite); i.Role == identity.Client && !cmd.Flags().Changed("invite") {
			config.Invite = ""
		}
		r.web.SetReady(func() error { return agent.Ready(ctx, config.Dir) })
		var threads agentThreads
		config.FetchesAhead = threads.addForData
		return agent.Run(ctx, config, changes(), threads.fit)
	})
}

// hostSubcommand makes a command about the agent in --dir, or else about this machine's.
func hostSubcommand(use, short string, run func(ctx context.Context, dir string) error) *cobra.Command {
	var cmd *cobra.Command
	cmd = dirSubcommand(use, short, func(ctx context.Context, dir string) (err error) {
		if !cmd.Flags().Changed("dir") {
			dir, err = agent.FindDir(ctx, dir)
		}
		if err != nil {
			return err
		}
		return run(ctx, dir)
	})
	return cmd
}

// dirSubcommand makes a command that gets --dir as it stands, though several machines may share that folder.
func dirSubcommand(use, short string, run func(ctx context.Context, dir string) error) *cobra.Command {
	var dir string
	cmd := &cobra.Command{Use: use, Short: short, Args: noArgs}
	hostDirFlag(cmd, &dir)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return run(cmd.Context(), dir) }
	return cmd
}

func pauseCommand() *cobra.Command {
	var keep bool
	cmd := hostSubcommand("pause", "Hand back all work, and take none until resume, even after a restart", func(ctx context.Context, dir string) error {
		if keep {
			return setPause(ctx, dir, agent.PauseKeeping, "paused")
		}
		return setPause(ctx, dir, agent.Pause, "paused")
	})
	cmd.Flags().BoolVar(&keep, "keep", false, "freeze long leaves in memory, and go on with them at resume")
	return cmd
}

func resumeCommand() *cobra.Command {
	return hostSubcommand("resume", "Take work again after pause", func(ctx context.Context, dir string) error {
		return setPause(ctx, dir, agent.Resume, "resumed")
	})
}

// setPause prints the host's new state or, while it has yet to hear of any work, the word done.
func setPause(ctx context.Context, dir string, command agent.Command, done string) error {
	s, err := agent.Tell(ctx, dir, command)
	if errors.Is(err, agent.ErrStopped) {
		s, err = pauseStopped(dir, command != agent.Resume)
	}
	if err != nil {
		return err
	}
	isDeaf := command == agent.PauseKeeping && s.ID != "" && !s.Paused
	switch {
	case isDeaf:
		return errors.New("the running agent is older than this command, and can't keep its leaves; leave out --keep, or restart the agent")
	case s.State == "waiting" || s.State == "idle":
		fmt.Println(done)
	default:
		printState(s)
	}
	printWarnings(os.Stderr, s)
	return nil
}

// pauseStopped pauses or resumes a host whose agent isn't running.
func pauseStopped(dir string, paused bool) (agent.Status, error) {
	if err := needHost(dir); err != nil {
		return agent.Status{}, err
	}
	if err := agent.SetPaused(dir, paused); err != nil {
		return agent.Status{}, err
	}
	return agent.Stopped(dir)
}

func drainCommand() *cobra.Command {
	var within time.Duration
	cmd := hostSubcommand("drain", "Finish the running leaves, hand back the rest, and stop the agent", func(ctx context.Context, dir string) error {
		_, err := agent.Tell(ctx, dir, agent.Drain)
		if errors.Is(err, agent.ErrStopped) {
			if err := needHost(dir); err != nil {
				return err
			}
			fmt.Println("no agent is running in", dir)
			return nil
		}
		began := time.Now()
		for err == nil {
			time.Sleep(100 * time.Millisecond)
			if within > 0 && time.Since(began) > within {
				_, err = agent.Tell(ctx, dir, agent.Stop)
			} else {
				_, err = agent.Tell(ctx, dir, agent.Ask)
			}
		}
		if ctx.Err() != nil {
			return errors.New("interrupted; the agent goes on draining")
		}
		if !errors.Is(err, agent.ErrStopped) {
			return err
		}
		fmt.Println("drained")
		return nil
	})
	cmd.Flags().DurationVar(&within, "within", 0, "stop after this long, such as 10m, even if leaves are unfinished (default: no limit)")
	return cmd
}

func needHost(dir string) error {
	if !agent.Exists(dir) {
		return fmt.Errorf("no host has run in %s; give --dir the folder of `javelin host`", dir)
	}
	return nil
}
