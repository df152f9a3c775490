package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/javelin/javelin/internal/volunteer/agent"
)

// settingsFlags adds the flags of a host's settings, and returns a function that gives the ones that were set.
func settingsFlags(cmd *cobra.Command) func() map[string]string {
	flags := new(agent.Settings).Flags()
	cmd.Flags().AddFlagSet(flags)
	for name, values := range map[string][]string{
		"runner": {"auto", "native", "wasm"}, "priority": {"lowest", "normal"}, "commands": {"on", "wasm", "off"}, "long-leaves": {"keep", "drop"},
		"peers": {"off", "lan", "any"},
	} {
		_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)) // the flags are there
	}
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

func setCommand() *cobra.Command {
	var given func() map[string]string
	var defaults []string
	cmd := hostSubcommand("set", "Change this host's limits, at once and for later starts, and print them all", func(ctx context.Context, dir string) error {
		changes := given()
		for _, name := range defaults {
			if changes[name] != "" {
				return fmt.Errorf("--default %s contradicts --%[1]s; give one of them", name)
			}
			changes[name] = ""
		}
		// An agent that can't be told must not be left behind its stored settings.
		if _, err := agent.Tell(ctx, dir, agent.Ask); err != nil && !errors.Is(err, agent.ErrStopped) {
			return err
		}
		memory, err := agent.Memory()
		if err != nil {
			return err
		}
		if err := agent.Change(ctx, dir, changes, memory); err != nil {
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
			note := "(default)"
			if f.Changed {
				note = ""
			}
			return []string{f.Name, value, note}
		})
		return err
	})
	given = settingsFlags(cmd)
	cmd.Flags().StringSliceVar(&defaults, "default", nil, "the `settings` to restore to their defaults, such as cpu,hours")
	return cmd
}
