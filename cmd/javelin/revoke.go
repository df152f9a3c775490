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

	"github.com/javelin/javelin/internal/cluster/members"
	"github.com/javelin/javelin/internal/transport/identity"
)

func revokeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "revoke [ID|NAME]", Short: "Bar a member from the network, or let it back in",
		Long: "Bar a member from the network, within seconds. Give its id, the start of that, or its name as `javelin members` shows it.",
	}
	undo := cmd.Flags().Bool("undo", false, "lift a revocation or a ban instead")
	invite := cmd.Flags().String("invited-by", "", "act on all who joined with the invite of this `name`")
	return operatorCommand(cmd, func(ctx context.Context, dir string, args []string) error {
		if len(args) > 1 {
			return errors.New("give one member at a time, or --invited-by for all who used one invite")
		}
		all, err := readMembers(dir)
		if err != nil {
			return err
		}
		if len(args) == 1 && len(args[0]) != identity.IDSize {
			_, _ = askBrokers(ctx, dir, all) // if no broker answers, the names that members enrolled with will do
		}
		all, err = chooseMembers(all, strings.Join(args, ""), strings.ToLower(*invite))
		if err != nil {
			return err
		}
		err = members.Amend(ctx, dir, func(old members.Rules) (news members.Rules, _ error) {
			for _, m := range all {
				v := members.Verdict{Member: m.ID, Lifted: *undo, Broker: m.Role == identity.Broker}
				news.Verdicts = append(news.Verdicts, old.Verdicts.Dated(v, time.Now()))
				// A ban is lifted even if none is known, since one may still be on its way here.
				if *undo {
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
		heading := "REVOKED"
		if *undo {
			heading = "LET BACK IN"
		}
		table(all, "", heading+"\tROLE\tNAME\tWAS", func(m member) []string {
			return []string{m.ID, string(m.Role), m.label(), m.State}
		})
		switch last := all[len(all)-1]; {
		case *undo:
		case last.Invite == members.BrowserInvite:
			fmt.Fprintln(os.Stderr, "While a broker has --web-public, anyone can join anew in another tab.")
		case last.Invite != "":
			fmt.Fprintf(os.Stderr, "Whoever has the invite can join anew; `javelin invite %s --name %s --rotate` replaces it.\n", last.Role, last.Invite)
		default:
			fmt.Fprintf(os.Stderr, "Whoever has the invite can join anew; `javelin invite %s --rotate` replaces it.\n", cmp.Or(last.Role, "ROLE"))
		}
		return nil
	})
}

func chooseMembers(all []member, selector, invite string) ([]member, error) {
	const shortestID = 4
	if (selector == "") == (invite == "") {
		return nil, errors.New("give one member, or --invited-by; `javelin members` lists them")
	}
	isInvite := slices.ContainsFunc(all, func(m member) bool { return selector != "" && strings.EqualFold(m.Invite, selector) })
	all = slices.DeleteFunc(all, func(m member) bool {
		if invite != "" {
			return m.Invite != invite
		}
		// A name never stands for an id, or a member could choose one that aims the operator at another.
		byID := len(selector) >= shortestID && strings.HasPrefix(m.ID, strings.ToLower(selector))
		return !byID && (len(selector) == identity.IDSize || !m.isCalled(selector))
	})
	switch _, notHex := hex.DecodeString(selector); {
	case len(all) == 0 && len(selector) == identity.IDSize && notHex == nil: // it may have enrolled since a back-up
		return []member{{ID: strings.ToLower(selector), State: "not listed"}}, nil
	case len(all) == 0 && isInvite:
		return nil, fmt.Errorf("%q is an invite, and no member; give it as --invited-by", selector)
	case len(all) == 0:
		return nil, fmt.Errorf("no member matches %q; `javelin members` lists them", cmp.Or(selector, invite))
	case invite == "" && slices.ContainsFunc(all, func(m member) bool { return m.ID != all[0].ID }):
		return nil, fmt.Errorf("several members match %q; give the whole id, which `javelin members` shows", selector)
	}
	return all, nil
}
