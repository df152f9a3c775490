// Javelin runs the parts of a volunteer-computing network. See `javelin help`.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/javelin/javelin/internal/protocol/plain"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the program at once
	if err := rootCommand().ExecuteContext(ctx); err != nil {
		// A program in a pipeline ends without a word when its reader has gone.
		if !errors.Is(err, errNoReader) {
			fmt.Fprintln(os.Stderr, "javelin:", plain.Text(plain.HideInvites(err.Error())))
		}
		os.Exit(1)
	}
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "javelin",
		Short: "Run programs on a network of volunteers' machines",
		Example: `  javelin run ./sim ::: 1 2 3  run an existing program, once for each value
  javelin new primes           write a Go program to start from
  javelin up                   start a network on this machine
  javelin invite host          print an invite for volunteers
  javelin host --invite WORD   lend this machine to a network`,
		SilenceUsage: true, SilenceErrors: true,
		Version: version(),
	}
	root.SetFlagErrorFunc(explainFlag)
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"For researchers:", []*cobra.Command{
			runCommand(), newCommand(), buildCommand(), jobsCommand(), resultsCommand(), logsCommand(), cancelCommand(), topologyCommand(),
		}},
		{"For volunteers:", []*cobra.Command{hostCommand()}},
		{"For operators:", []*cobra.Command{
			upCommand(), bnsCommand(), brokerCommand(), describeCommand(), inviteCommand(), invitesCommand(), membersCommand(),
			revokeCommand(), backupCommand(), restoreCommand(),
		}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, cmd := range group.commands {
			cmd.GroupID = group.title
			root.AddCommand(cmd)
		}
	}
	root.AddCommand(statusCommand(), doctorCommand(), versionCommand())
	root.InitDefaultCompletionCmd()
	completion, _, _ := root.Find([]string{"completion"})
	completion.RunE = func(*cobra.Command, []string) error {
		return errors.New("say which shell: `javelin completion bash`, `zsh`, `fish` or `powershell`")
	}
	return root
}

// dirFlag adds --dir, which defaults to a folder among the user's settings.
func dirFlag(cmd *cobra.Command, dir *string, name, usage string) {
	cmd.Flags().StringVar(dir, "dir", defaultDir(name), usage)
}

func defaultDir(name string) string {
	config, _ := os.UserConfigDir() // without one, the folder is below the current one
	return filepath.Join(config, "javelin", name)
}

// inviteFlag adds --invite. The environment is not its default, which help would print.
func inviteFlag(cmd *cobra.Command, usage string) func() string {
	word := cmd.Flags().String("invite", "", usage+" (default $JAVELIN_INVITE)")
	return func() string { return cmp.Or(*word, strings.TrimSpace(os.Getenv("JAVELIN_INVITE"))) }
}
