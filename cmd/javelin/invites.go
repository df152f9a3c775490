package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/javelin/javelin/internal/cluster/members"
	"github.com/javelin/javelin/internal/transport/identity"
)

// listedInvite is a row of `javelin invites`. Its JSON is public.
type listedInvite struct {
	Role    identity.Role `json:"role"`
	Name    string        `json:"name"`
	Uses    int           `json:"uses"`
	MaxUses int           `json:"max_uses,omitempty"`
	Expires time.Time     `json:"expires,omitzero"`
	// Closed says why it admits nobody.
	Closed  string `json:"closed,omitempty"`
	Purpose string `json:"purpose,omitempty"`
}

func invitesCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "invites", Short: "List the network's invites and their uses, without their words", Args: noArgs}
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	return operatorCommand(cmd, func(_ context.Context, dir string, _ []string) error {
		rules, rulesErr := members.ReadRules(dir)
		roll, rollErr := members.ReadRoll(dir)
		if err := errors.Join(rulesErr, rollErr); err != nil {
			return err
		}
		var all []listedInvite
		for _, t := range rules.Invites.All() {
			i := listedInvite{Role: t.Role, Name: t.Name, Uses: roll.Uses(t), MaxUses: t.MaxUses, Expires: t.Expires, Purpose: t.Purpose}
			if err := t.Check(i.Uses, time.Now()); err != nil {
				i.Closed = err.Error()
			}
			all = append(all, i)
		}
		if *asJSON {
			return printJSON(all)
		}
		table(all, "", "ROLE\tNAME\tUSES\tEXPIRES\tSTATE\tPURPOSE", func(i listedInvite) []string {
			uses := strconv.Itoa(i.Uses)
			expires := "never"
			if i.MaxUses > 0 {
				uses += fmt.Sprint(" of ", i.MaxUses)
			}
			if !i.Expires.IsZero() {
				expires = i.Expires.Local().Format("2006-01-02 15:04")
			}
			return []string{string(i.Role), cmp.Or(i.Name, "-"), uses, expires, cmp.Or(i.Closed, "open"), i.Purpose}
		})
		return nil
	})
}
