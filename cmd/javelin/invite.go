package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/javelin/javelin/internal/cluster/members"
	"github.com/javelin/javelin/internal/protocol/membership"
	"github.com/javelin/javelin/internal/transport/identity"
)

func inviteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "invite broker|host|client",
		Short: "Print an invite for one role",
		Long:  "Print an invite for one role. The same command prints the same invite again, and any limits that you give change it.",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 || !slices.Contains(identity.Invited(), identity.Role(args[0])) {
				return errors.New("say which invite: `javelin invite broker`, `host` or `client`")
			}
			return nil
		},
		ValidArgs: []string{"broker", "host", "client"},
	}
	flags := cmd.Flags()
	name := flags.String("name", "", "a `name` for an invite of its own; a client's is what volunteers see, and what shares and quotas go by")
	expires := flags.String("expires", "", "`when` it stops admitting: after a time such as 48h or 30d, at the end of a day such as 2030-01-31, or never")
	uses := flags.Int("uses", 0, "how many members it admits; 0 is any number")
	rotate := flags.Bool("rotate", false, "replace it by a new word; those who have joined stay")
	withdraw := flags.Bool("withdraw", false, "have it admit nobody more; those who have joined stay")
	purpose := flags.String("purpose", "", "for a client's named invite, a `line` that tells volunteers what its researchers do")
	cmd.MarkFlagsMutuallyExclusive("rotate", "withdraw")
	change := func(t *members.Terms, known bool) (err error) {
		switch {
		case !known && t.Name != "" && (*rotate || *withdraw):
			return fmt.Errorf("there is no %s invite named %s; `javelin invites` lists them", t.Role, t.Name)
		case *uses < 0:
			return errors.New("--uses can't be negative; give a number such as 20, or 0 for any")
		case *purpose != "" && (t.Role != identity.Client || t.Name == ""):
			return errors.New("--purpose describes a researcher, so it needs an invite as in `javelin invite client --name smith-lab`")
		case flags.Changed("expires"):
			t.Expires, err = parseExpiry(*expires, time.Now())
		}
		if flags.Changed("uses") {
			t.MaxUses = *uses
		}
		if flags.Changed("purpose") {
			t.Purpose = membership.BoundPurpose(*purpose)
		}
		if *rotate {
			t.Generation++
			t.Withdrawn = false
		}
		if *withdraw {
			t.Withdrawn = true
		}
		return err
	}
	return operatorCommand(cmd, func(ctx context.Context, dir string, args []string) error {
		if err := checkLength("purpose", *purpose, membership.MaxPurpose); err != nil {
			return err
		}
		terms, err := amendInvite(ctx, dir, identity.Role(args[0]), strings.ToLower(*name), change)
		if err != nil || *withdraw {
			return err
		}
		return printInvite(dir, terms)
	})
}

// amendInvite needs to write in dir only if the invite is new or changes.
func amendInvite(ctx context.Context, dir string, role identity.Role, name string, change func(t *members.Terms, known bool) error) (terms members.Terms, err error) {
	if err := members.CheckName(name); name != "" && err != nil {
		return terms, err
	}
	decide := func(old members.Rules) (news members.Rules, err error) {
		was, known := old.Invites.Find(role, name)
		terms = was
		err = change(&terms, known)
		if !known && len(old.Invites) >= members.MaxInvites {
			err = fmt.Errorf("the network has its limit of %d invites; use an old name with --rotate", members.MaxInvites)
		}
		if terms != was || !known && name != "" {
			terms.Changed = max(time.Now().UnixNano(), was.Changed+1)
			news.Invites = members.Invites{terms}
		}
		return news, err
	}
	old, err := members.ReadRules(dir)
	if err != nil {
		return terms, err
	}
	if news, err := decide(old); err != nil || news.Invites == nil {
		return terms, err
	}
	err = members.Amend(ctx, dir, decide)
	return terms, err
}

func printInvite(dir string, terms members.Terms) error {
	authority, err := members.LoadAuthority(dir)
	if err != nil {
		return err
	}
	if terms.MaxUses > 0 || !terms.Expires.IsZero() || terms.Withdrawn {
		roll, err := members.ReadRoll(dir)
		if err != nil {
			return err
		}
		if err := terms.Check(roll.Uses(terms), time.Now()); err != nil {
			remedy := "--uses or --rotate"
			if terms.Withdrawn {
				remedy = "--rotate"
			} else if terms.Check(0, time.Now()) != nil {
				remedy = "--expires"
			}
			fmt.Fprintf(os.Stderr, "javelin: this invite %v, so it admits nobody new; %s changes that\n", err, remedy)
		}
	}
	_, err = fmt.Println(authority.NamedInvite(terms.Role, terms.Name, terms.Generation).Word())
	return err
}

func parseExpiry(text string, now time.Time) (time.Time, error) {
	text = strings.ToLower(strings.TrimSpace(text))
	if text == "never" {
		return time.Time{}, nil
	}
	when := now // which is refused, unless the text has one of these forms
	if day, err := time.ParseInLocation(time.DateOnly, text, time.Local); err == nil {
		when = day.AddDate(0, 0, 1)
	}
	if d, err := time.ParseDuration(text); err == nil {
		when = now.Add(d)
	}
	if days, err := strconv.ParseUint(strings.TrimSuffix(text, "d"), 10, 16); err == nil && strings.HasSuffix(text, "d") {
		when = now.AddDate(0, 0, int(days))
	}
	if !when.After(now) || when.Year() > 9000 {
		return when, fmt.Errorf("--expires %q is no time to come; give one such as 48h, 30d, %s or never", text, now.AddDate(0, 1, 0).Format(time.DateOnly))
	}
	return when.UTC(), nil
}

// replicaInviteCommand stands apart from `javelin invite`, since its word gives away the whole network.
func replicaInviteCommand() *cobra.Command {
	var dir string
	cmd := &cobra.Command{
		Use:   "invite",
		Short: "Print the word, good for an hour, with which a second name server copies the network's identity",
		Args:  noArgs,
		RunE: func(*cobra.Command, []string) error {
			authority, err := members.LoadAuthority(dir)
			if err != nil {
				return err
			}
			_, err = fmt.Println(authority.ReplicaInvite(time.Now()).Word())
			return err
		},
	}
	dirFlag(cmd, &dir, "bns", "the name service's `folder`")
	return cmd
}
