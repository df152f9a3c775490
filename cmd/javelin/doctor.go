package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/javelin/javelin/internal/protocol/plain"
	"github.com/javelin/javelin/internal/researcher/clientdir"
	"github.com/javelin/javelin/internal/researcher/doctor"
)

func doctorCommand() *cobra.Command {
	var dir string
	cmd := &cobra.Command{Use: "doctor", Short: "Check the invite, the way to the network, the sandbox and Go, and say how to mend each", Args: noArgs}
	invite := inviteFlag(cmd, "any invite to check, which this doesn't use up")
	dirFlag(cmd, &dir, "host", "the `folder` of a host that has enrolled, to check in place of an invite")
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		hostFile := filepath.Join(dir, "host.json")
		if _, err := os.Stat(hostFile); err != nil && cmd.Flags().Changed("dir") && invite() == "" {
			return fmt.Errorf("no host has enrolled in %s; give --dir the folder of `javelin host`, or check any role with --invite", dir)
		}
		account, _ := clientdir.Open(invite()) // the check of the invite says what is wrong with it
		findings := doctor.Examine(cmd.Context(), doctor.Patient{Invite: invite(), HostFile: hostFile, InviteFile: account.IdentityFile()})
		if *asJSON {
			if err := printJSON(findings); err != nil {
				return err
			}
		} else {
			for _, f := range findings {
				fmt.Printf("%-8s %-13s %s\n", f.Outcome, f.Check, plain.Line(f.Detail, 1000))
			}
		}
		if slices.ContainsFunc(findings, func(f doctor.Finding) bool { return f.Outcome == doctor.Failed }) {
			return errors.New("a check has failed; its line says how to mend it")
		}
		return nil
	}
	return cmd
}
