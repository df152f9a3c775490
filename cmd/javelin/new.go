package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/javelin/javelin/internal/researcher/scaffold"
)

func newCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "new NAME", Short: "Write a researcher's project, with a test, in a new folder"}
	clone := cmd.Flags().String("module", "", "the `folder` of a clone of Javelin to build against (default: the one that this program was built in, or else its version)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) != 1 {
			return errors.New("give the project one name, as in `javelin new primes`")
		}
		from := scaffold.Own()
		if *clone != "" {
			from = scaffold.Source{Clone: *clone}
		}
		if err := scaffold.Write(cmd.Context(), args[0], from); err != nil {
			return err
		}
		fmt.Println("Wrote a program that counts primes. Next:")
		if args[0] != "." {
			fmt.Println("  cd", shellWord(args[0]))
		}
		if scaffold.InWorkspace(cmd.Context(), args[0]) {
			fmt.Println("  go work use .")
		}
		fmt.Println("  go run .\n  go test")
		return nil
	}
	return cmd
}
