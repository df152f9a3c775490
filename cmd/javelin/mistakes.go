package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/javelin/javelin/internal/transport/identity"
)

// explainFlag adds the next step to the library's errors. Javelin's own kinds of value come with one.
func explainFlag(cmd *cobra.Command, err error) error {
	if bad, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		name := bad.GetFlag().Name
		advice := map[string]string{
			"bool": "true or false, as in --" + name + "=false", "duration": "a number and a unit, such as 90s or 10m", "int": "a whole number, such as 10",
		}[bad.GetFlag().Value.Type()]
		if advice == "" {
			return err
		}
		return fmt.Errorf("--%s can't be %q; give %s", name, bad.GetValue(), advice)
	}
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok && unknown.GetSpecifiedShortnames() != "" {
		return fmt.Errorf("%w; long flags take two dashes, and `%s --help` lists them", err, cmd.CommandPath())
	}
	return fmt.Errorf("%w; `%s --help` lists the flags", err, cmd.CommandPath())
}

// noArgs refuses a stray word, and says what may have been meant.
func noArgs(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	cmd.SuggestionsMinimumDistance = 2
	_, notInvite := identity.ParseInvite(args[0])
	switch like := cmd.SuggestionsFor(args[0]); {
	case notInvite == nil && cmd.Flags().Lookup("invite") != nil:
		return errors.New("an invite can't stand alone; give it as --invite WORD")
	case len(like) > 0:
		return fmt.Errorf("there is no command %q; did you mean `%s %s`?", args[0], cmd.CommandPath(), like[0])
	case args[0] == "true" || args[0] == "false":
		return fmt.Errorf("%q can't stand alone; join it to its flag, as in --flag=%[1]s", args[0])
	}
	return fmt.Errorf("%q is no flag or command of `%s`; write a list with no spaces, quote any other value that has some, or see --help", args[0], cmd.CommandPath())
}
