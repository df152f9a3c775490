package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/javelin/javelin/host"
	"github.com/javelin/javelin/internal/agent"
	"github.com/javelin/javelin/internal/plain"
	"github.com/javelin/javelin/internal/progress"
	"github.com/javelin/javelin/internal/quantity"
)

const slotsPerThread = 8

func hostDirFlag(cmd *cobra.Command, dir *string) {
	dirFlag(cmd, dir, "host", "the `folder` for this host's identity, settings and caches")
}

// settingsFlags returns a function that gives those which were set.
func settingsFlags(cmd *cobra.Command) func() map[string]string {
	flags := new(agent.Settings).Flags()
	cmd.Flags().AddFlagSet(flags)
	return func() map[string]string {
		changes := map[string]string{}
		flags.VisitAll(func(f *pflag.Flag) {
			if f.Changed {
				changes[f.Name] = f.Value.String()
			}
		})
		return changes
	}
}

func hostCommand() *cobra.Command {
	var config host.Config
	cmd := &cobra.Command{
		Use: "host", Short: "Lend this machine's cores to a network",
		Long: "Lend this machine's cores to a network. The limits that you give are kept for later starts.",
	}
	hostDirFlag(cmd, &config.Dir)
	invite, changes := inviteFlag(cmd, "a host's invite, needed on the first start"), settingsFlags(cmd)
	cmd.AddCommand(hostStatusCommand(), setCommand(), drainCommand(),
		pauseCommand(agent.Pause, "Hand back all work, and take none until resume, even after a restart"),
		pauseCommand(agent.Resume, "Take work again after pause"))
	return serve(cmd, &config.Dir, "health and metrics", func(ctx context.Context, r running) error {
		config.Invite, config.Log, config.Metrics = invite(), r.log, r.metrics
		r.web.SetReady(func() error { return agent.Ready(ctx, config.Dir) })
		// The agent only passes messages on, and waking a second thread for each costs more than it gives.
		return agent.Run(ctx, config, changes(), func(t host.Terms) { runtime.GOMAXPROCS(1 + t.Slots/slotsPerThread) })
	})
}

// hostSubcommand makes a command about the agent in --dir.
func hostSubcommand(use, short string, run func(ctx context.Context, dir string) error) *cobra.Command {
	var dir string
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs}
	hostDirFlag(cmd, &dir)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return run(cmd.Context(), dir) }
	return cmd
}

func pauseCommand(command agent.Command, short string) *cobra.Command {
	return hostSubcommand(string(command), short, func(ctx context.Context, dir string) error {
		s, err := agent.Tell(ctx, dir, command)
		if errors.Is(err, agent.ErrStopped) {
			if err = needHost(dir); err == nil {
				err = agent.SetPaused(dir, command == agent.Pause)
			}
			if err == nil {
				s, err = agent.Stopped(dir)
			}
		}
		if err == nil && s.State == "waiting" {
			fmt.Println(string(command) + "d")
		} else if err == nil {
			printState(s)
		}
		return err
	})
}

func drainCommand() *cobra.Command {
	var within time.Duration
	cmd := hostSubcommand("drain", "Finish the running leaves, hand back the rest, and stop the agent", func(ctx context.Context, dir string) error {
		_, err := agent.Tell(ctx, dir, agent.Drain)
		if errors.Is(err, agent.ErrStopped) {
			if err = needHost(dir); err == nil {
				fmt.Println("no agent is running in", dir)
			}
			return err
		}
		for began := time.Now(); err == nil; {
			time.Sleep(100 * time.Millisecond)
			if within > 0 && time.Since(began) > within {
				_, err = agent.Tell(ctx, dir, agent.Stop)
			} else {
				_, err = agent.Tell(ctx, dir, agent.Ask)
			}
		}
		if ctx.Err() != nil {
			return errors.New("interrupted; the agent goes on draining")
		} else if !errors.Is(err, agent.ErrStopped) {
			return err
		}
		fmt.Println("drained")
		return nil
	})
	cmd.Flags().DurationVar(&within, "within", 0, "stop after this long, such as 10m, even if leaves are unfinished (default: no limit)")
	return cmd
}

func setCommand() *cobra.Command {
	var given func() map[string]string
	var defaults []string
	cmd := hostSubcommand("set", "Change this host's limits, at once and for later starts, and print them all", func(ctx context.Context, dir string) error {
		changes := given()
		for _, name := range defaults {
			changes[name] = ""
		}
		memory, err := agent.Memory()
		if err == nil {
			err = agent.Change(ctx, dir, changes, memory)
		}
		if err != nil {
			return err
		}
		if _, err := agent.Tell(ctx, dir, agent.Reload); err != nil && !errors.Is(err, agent.ErrStopped) {
			return err
		}
		settings, flags, err := agent.Load(dir, nil)
		if err != nil {
			return err
		}
		if !agent.Exists(dir) {
			fmt.Fprintf(os.Stderr, "javelin: no host has run in %s yet; these are for its first start\n", dir)
		}
		var all []*pflag.Flag
		flags.VisitAll(func(f *pflag.Flag) { all = append(all, f) })
		for _, name := range defaults {
			if flags.Lookup(name) == nil {
				err = fmt.Errorf("there is no setting %q; give names from the list above, as in --default cpu,hours", name)
			}
		}
		table(all, "", "SETTING\tVALUE\t", func(f *pflag.Flag) []string {
			value := f.Value.String()
			if f.Name == "hours" {
				value = settings.Hours()
			}
			return []string{f.Name, value, map[bool]string{false: "(default)"}[f.Changed]}
		})
		return err
	})
	given = settingsFlags(cmd)
	cmd.Flags().StringSliceVar(&defaults, "default", nil, "the `settings` to restore to their defaults, such as cpu,hours")
	return cmd
}

func hostStatusCommand() *cobra.Command {
	var asJSON bool
	cmd := hostSubcommand("status", "Say what runs and for whom, or why nothing does, and what this machine has contributed", func(ctx context.Context, dir string) error {
		s, err := agent.Tell(ctx, dir, agent.Ask)
		if errors.Is(err, agent.ErrStopped) {
			s, err = agent.Stopped(dir)
		}
		if err == nil && asJSON {
			err = printJSON(s)
		} else if err == nil {
			printHostStatus(s)
		}
		return err
	})
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func printState(s agent.Status) {
	if s.Reason != "" {
		s.State += ": " + s.Reason
	}
	fmt.Println(plain.Line(s.State, 1000))
}

func printHostStatus(s agent.Status) {
	printState(s)
	for _, warning := range s.Warnings {
		fmt.Println("warning:", plain.Line(warning, 1000))
	}
	if s.ID != "" {
		fmt.Printf("%s lends %s at %d%%, with %s each, on the %s runner\n", plain.Line(s.Name, 80), progress.Count(uint64(s.Slots), "slot"), s.CPU, quantity.Bytes(s.SlotMemory), s.Runner)
	}
	if len(s.Jobs) > 0 {
		fmt.Println()
		table(s.Jobs, "", "PROGRAM\tFOR\tBUSY SLOTS", func(j host.Job) []string {
			return []string{j.Program, j.Researcher, fmt.Sprintf("%d of %d", j.Busy, j.Slots)}
		})
	}
	fmt.Println()
	table(slices.Sorted(maps.Keys(s.Contributed)), "Nothing contributed yet.", "CONTRIBUTED TO\tCORE TIME\tLEAVES", func(researcher string) []string {
		c := s.Contributed[researcher]
		return []string{researcher, seconds(int64(c.Seconds)), progress.Number(c.Leaves)}
	})
}

func needHost(dir string) error {
	if !agent.Exists(dir) {
		return fmt.Errorf("no host has run in %s; give --dir the folder of `javelin host`", dir)
	}
	return nil
}
