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

	"github.com/javelin/javelin/bns"
	"github.com/javelin/javelin/internal/credit"
	"github.com/javelin/javelin/internal/identity"
	"github.com/javelin/javelin/internal/members"
	"github.com/javelin/javelin/internal/progress"
	"github.com/javelin/javelin/internal/wire"
)

// member is a row of `javelin members`. Its JSON is public.
type member struct {
	ID     string        `json:"id"`
	Role   identity.Role `json:"role"`
	Name   string        `json:"name"`
	Invite string        `json:"invite"`
	Joined time.Time     `json:"joined"`
	// State is revoked, banned, online (of a host) or ok.
	State   string  `json:"state"`
	Leaves  uint64  `json:"leaves"`
	Seconds float64 `json:"seconds"`
}

// operatorCommand makes a command that works on the name service's folder.
func operatorCommand(cmd *cobra.Command, run func(ctx context.Context, dir string, args []string) error) *cobra.Command {
	var dir string
	dirFlag(cmd, &dir, "bns", "the name service's `folder`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if _, err := bns.LoadAuthority(dir); err != nil {
			return err
		}
		return run(cmd.Context(), dir, args)
	}
	return cmd
}

func readMembers(dir string) ([]member, error) {
	roll, err := members.ReadRoll(dir)
	if err != nil {
		return nil, err
	}
	rules, err := members.ReadRules(dir)
	all := []member{}
	for _, e := range roll.Entries {
		m := member{ID: e.ID, Role: e.Role, Name: e.Name, Invite: e.Invite, Joined: e.Joined, State: "ok"}
		if rules.Verdicts.Stands(e.ID, false) {
			m.State = "revoked"
		} else if rules.Verdicts.Stands(e.ID, true) {
			m.State = "banned"
		}
		all = append(all, m)
	}
	return all, err
}

func (m member) label() string { return wire.Label(m.Name, identity.Peer{ID: m.ID}) }

func membersCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "members", Short: "List who has joined the network, with each volunteer's credit", Args: cobra.NoArgs}
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	return operatorCommand(cmd, func(ctx context.Context, dir string, _ []string) error {
		all, err := readMembers(dir)
		if err != nil {
			return err
		}
		if err := addCredit(ctx, dir, all); err != nil {
			fmt.Fprintln(os.Stderr, "javelin: credit is left out, because", err)
		}
		if *asJSON {
			return printJSON(all)
		}
		table(all, "No members.", "ID\tROLE\tNAME\tINVITE\tJOINED\tSTATE\tCORE TIME\tLEAVES", func(m member) []string {
			row := []string{m.ID, string(m.Role), m.label(), cmp.Or(m.Invite, "-"), m.Joined.Local().Format("2006-01-02 15:04"), m.State, "-", "-"}
			if m.Role == identity.Host {
				row[6], row[7] = seconds(int64(m.Seconds)), progress.Number(m.Leaves)
			}
			return row
		})
		return nil
	})
}

func addCredit(ctx context.Context, dir string, all []member) error {
	names, err := bns.Operator(dir)
	if err != nil {
		return err
	}
	status, err := names.StatusWith(ctx, wire.Hello{Credits: credit.MaxAccounts})
	accounts, online := map[string]credit.Account{}, map[string]string{}
	for _, a := range status.Credits {
		accounts[a.ID] = a
	}
	for _, h := range status.Hosts {
		online[h.ID] = strings.TrimSuffix(h.Name, "-"+h.ID[:min(4, len(h.ID))])
	}
	for i := range all {
		m := &all[i]
		m.Leaves, m.Seconds = accounts[m.ID].Leaves, accounts[m.ID].Seconds
		if name, there := online[m.ID]; there && m.State == "ok" {
			m.Name, m.State = name, "online"
		}
	}
	for _, b := range status.Brokers {
		if b.Error != "" {
			fmt.Fprintf(os.Stderr, "javelin: credit at %s is left out, since it doesn't answer\n", b.Name)
		}
	}
	return err
}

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
		if !*undo {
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
