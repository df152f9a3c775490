package main

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/javelin/javelin/internal/identity"
	"github.com/javelin/javelin/internal/members"
)

func revokeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "revoke [ID|NAME]", Short: "Bar a member from the network, or let it back in", Args: cobra.MaximumNArgs(1),
		Long: "Bar a member from the network, within seconds. Give its id, the start of that, or its name as `javelin members` shows it.",
	}
	undo := cmd.Flags().Bool("undo", false, "lift a revocation or a ban instead")
	invite := cmd.Flags().String("invited-by", "", "act on all who joined with the invite of this `name`")
	return operatorCommand(cmd, func(ctx context.Context, dir string, args []string) error {
		all, err := readMembers(dir)
		if err == nil {
			all, err = chooseMembers(all, strings.Join(args, ""), strings.ToLower(*invite))
		}
		if err != nil {
			return err
		}
		err = members.Amend(ctx, dir, func(old members.Rules) (news members.Rules, _ error) {
			for _, m := range all {
				v := members.Verdict{Member: m.ID, Lifted: *undo, Broker: m.Role == identity.Broker}
				if news.Verdicts = append(news.Verdicts, old.Verdicts.Dated(v, time.Now())); *undo { // even if the ban is still on its way here
					v.Ban = true
					news.Verdicts = append(news.Verdicts, old.Verdicts.Dated(v, time.Now()))
				}
			}
			if old.Verdicts.With(news.Verdicts...).Revocations() > members.MaxRevocations {
				return news, fmt.Errorf("a network holds at most %d revocations; rotate the invite, and use -verify against those who are left", members.MaxRevocations)
			}
			return news, nil
		})
		if err != nil {
			return err
		}
		table(all, "", map[bool]string{false: "REVOKED", true: "LET BACK IN"}[*undo]+"\tROLE\tNAME\tWAS", func(m member) []string { return []string{m.ID, string(m.Role), m.label(), m.State} })
		if !*undo && all[0].Invite == members.BrowserInvite {
			fmt.Fprintln(os.Stderr, "While a broker has --web-public, anyone can join anew in another tab.")
		} else if !*undo {
			fmt.Fprintln(os.Stderr, "Whoever still has a working invite can join anew; `javelin invite ROLE --rotate` replaces one.")
		}
		return nil
	})
}

func chooseMembers(all []member, selector, invite string) ([]member, error) {
	const shortestID = 4
	if (selector == "") == (invite == "") {
		return nil, errors.New("give one member, or --invited-by; `javelin members` lists them")
	}
	all = slices.DeleteFunc(all, func(m member) bool {
		if invite != "" {
			return m.Invite != invite
		}
		// A name never stands for an id, or a member could choose one that aims the operator at another.
		byID := len(selector) >= shortestID && strings.HasPrefix(m.ID, strings.ToLower(selector))
		return !byID && (len(selector) == identity.IDSize || m.label() != selector && m.Name != selector)
	})
	switch _, notHex := hex.DecodeString(selector); {
	case len(all) == 0 && len(selector) == identity.IDSize && notHex == nil: // it may have enrolled since a back-up
		return []member{{ID: strings.ToLower(selector), State: "not listed"}}, nil
	case len(all) == 0:
		return nil, fmt.Errorf("no member matches %q; `javelin members` lists them", cmp.Or(selector, invite))
	case invite == "" && slices.ContainsFunc(all, func(m member) bool { return m.ID != all[0].ID }):
		return nil, fmt.Errorf("several members match %q; give the whole id, which `javelin members` shows", selector)
	}
	return all, nil
}
