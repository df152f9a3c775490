package main

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/javelin/javelin/bns"
	"github.com/javelin/javelin/internal/cluster/members"
	"github.com/javelin/javelin/internal/researcher/clientdir"
	"github.com/javelin/javelin/internal/transport/link"
)

// access is how a command that looks at a network gets in: by an invite, or as
// the operator, by the name service's folder.
type access struct {
	cmd    *cobra.Command
	invite func() string
	dir    string
	// hasWarned says that the user has been told of any silent brokers.
	hasWarned bool
}

func accessFlags(cmd *cobra.Command, inviteUsage string) *access {
	a := &access{cmd: cmd, invite: inviteFlag(cmd, inviteUsage)}
	dirFlag(cmd, &a.dir, "bns", "the name service's `folder`, which its operator can use in place of an invite")
	return a
}

// enter joins as the same member each time, which with a client's invite is that of this user's programs.
func (a *access) enter() (*bns.Client, clientdir.Account, error) {
	word := a.invite()
	if word == "" || a.cmd.Flags().Changed("dir") && !a.cmd.Flags().Changed("invite") {
		names, err := bns.Operator(a.dir)
		if err != nil {
			err = fmt.Errorf("no invite in --invite or JAVELIN_INVITE, and %w", err)
		}
		return names, clientdir.Account{}, err
	}
	account, _ := clientdir.Open(word) // without one, it is a new member who owns no jobs
	machine, _ := os.Hostname()        // only a label
	names, err := bns.Enrol(a.cmd.Context(), bns.Enrolment{Invite: word, Name: machine, Route: link.Route{Proxy: true}, File: account.IdentityFile()})
	return names, account, err
}

// operatorCommand makes a command that works on the name service's folder.
func operatorCommand(cmd *cobra.Command, run func(ctx context.Context, dir string, args []string) error) *cobra.Command {
	var dir string
	dirFlag(cmd, &dir, "bns", "the name service's `folder`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if _, err := members.LoadAuthority(dir); err != nil {
			return err
		}
		return run(cmd.Context(), dir, args)
	}
	return cmd
}
