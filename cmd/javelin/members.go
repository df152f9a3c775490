package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/javelin/javelin/bns"
	"github.com/javelin/javelin/internal/cluster/members"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/storage/credit"
	"github.com/javelin/javelin/internal/transport/identity"
	"github.com/javelin/javelin/internal/ui/progress"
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

	enrolledAs string // a host may have taken another name since
}

func readMembers(dir string) ([]member, error) {
	roll, err := members.ReadRoll(dir)
	if err != nil {
		return nil, err
	}
	rules, err := members.ReadRules(dir)
	all := []member{}
	for _, e := range roll.Entries {
		m := member{ID: e.ID, Role: e.Role, Name: e.Name, enrolledAs: e.Name, Invite: e.Invite, Joined: e.Joined, State: "ok"}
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

func (m member) isCalled(name string) bool {
	return slices.Contains([]string{m.Name, m.label(), m.enrolledAs, wire.Label(m.enrolledAs, identity.Peer{ID: m.ID})}, name)
}

func membersCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "members", Short: "List who has joined the network, with each volunteer's credit", Args: noArgs}
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	return operatorCommand(cmd, func(ctx context.Context, dir string, _ []string) error {
		all, err := readMembers(dir)
		if err != nil {
			return err
		}
		// A key that has used two invites is shown with the later.
		latest := map[string]member{}
		for _, m := range all {
			latest[m.ID] = m
		}
		all = slices.DeleteFunc(all, func(m member) bool { return m != latest[m.ID] })
		brokers, err := askBrokers(ctx, dir, all)
		if err != nil {
			fmt.Fprintln(os.Stderr, "javelin: credit is left out, because", err)
		}
		for _, b := range brokers {
			if b.Error != "" {
				fmt.Fprintf(os.Stderr, "javelin: credit at %s is left out, since it doesn't answer\n", b.Name)
			}
		}
		if *asJSON {
			return printJSON(all)
		}
		table(all, "No members.", "ID\tROLE\tNAME\tINVITE\tJOINED\tSTATE\tCORE TIME\tLEAVES", func(m member) []string {
			joined := m.Joined.Local().Format("2006-01-02 15:04")
			row := []string{m.ID, string(m.Role), m.label(), cmp.Or(m.Invite, "-"), joined, m.State}
			if m.Role != identity.Host {
				return append(row, "-", "-")
			}
			return append(row, seconds(int64(m.Seconds)), progress.Number(m.Leaves))
		})
		return nil
	})
}

// askBrokers adds hosts' credit and present names, and who is online.
func askBrokers(ctx context.Context, dir string, all []member) ([]wire.BrokerStatus, error) {
	names, err := bns.Operator(dir)
	if err != nil {
		return nil, err
	}
	status, err := names.StatusWith(ctx, wire.Hello{Credits: credit.MaxAccounts})
	accounts := map[string]credit.Account{}
	for _, a := range status.Credits {
		accounts[a.ID] = a
	}
	online := map[string]string{} // names by ID
	for _, h := range status.Hosts {
		online[h.ID] = h.Name
	}
	for i := range all {
		m := &all[i]
		m.Leaves = accounts[m.ID].Leaves
		m.Seconds = accounts[m.ID].Seconds
		// Brokers know a host by its label, which is its name and the start of its ID.
		label := cmp.Or(online[m.ID], accounts[m.ID].Name)
		m.Name = cmp.Or(strings.TrimSuffix(label, "-"+m.ID[:min(4, len(m.ID))]), m.Name)
		if online[m.ID] != "" && m.State == "ok" {
			m.State = "online"
		}
	}
	return status.Brokers, err
}
