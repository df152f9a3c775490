package main

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/javelin/javelin/internal/storage/backup"
)

// standardStream in place of a file means standard output or input.
const standardStream = "-"

func oneFile(cmd *cobra.Command, args []string) error {
	if len(args) != 1 || args[0] == "" {
		return fmt.Errorf("give one file, as in `%s javelin.backup`", cmd.CommandPath())
	}
	return nil
}

func backupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backup FILE",
		Short: "Copy a server, running or stopped, to a file, or with - to standard output",
		Args:  oneFile,
	}
	var dir string
	dirFlag(cmd, &dir, "bns", "the `folder` of the name service or broker")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		file := args[0]
		if file == standardStream {
			if term.IsTerminal(int(os.Stdout.Fd())) {
				return errors.New("a back-up is no text for a terminal; give a file, or redirect the output")
			}
			return backup.Write(cmd.Context(), dir, os.Stdout)
		}
		if err := backup.WriteFile(cmd.Context(), dir, file); err != nil {
			return err
		}
		info, err := os.Stat(file)
		if err != nil {
			return err
		}
		size := humanize.IBytes(uint64(info.Size()))
		fmt.Printf("Backed up %s to %s (%s). Keep it private: it holds the server's keys.\n", dir, file, size)
		return nil
	}
	return cmd
}

func restoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Fill a stopped server's folder from a back-up, or with - from standard input",
		Args:  oneFile,
	}
	dir := cmd.Flags().String("dir", "", "the server's `folder` (default: the usual one for the kind of server that was backed up)")
	replace := cmd.Flags().Bool("replace", false, "move the server's files that are there already to a folder inside it")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		name := "standard input"
		source := os.Stdin
		if args[0] != standardStream {
			file, err := os.Open(args[0])
			if err != nil {
				return fmt.Errorf("%w; give a file that `javelin backup` wrote", err)
			}
			defer file.Close()
			name = args[0]
			source = file
		}
		archive, err := backup.Read(name, source)
		if err != nil {
			return err
		}
		if *dir == "" {
			*dir = defaultDir(string(archive.Role))
		}
		replaced, err := archive.Restore(cmd.Context(), *dir, *replace)
		if err != nil {
			return err
		}
		fmt.Printf("Restored %s as of %s. Start its server as before.\n", *dir, archive.Created.Format(time.RFC3339))
		if replaced != "" {
			fmt.Printf("What was there is now in %s; delete that when you no longer need it.\n", replaced)
		}
		return nil
	}
	return cmd
}
