package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/javelin/javelin/internal/cluster/members"
	"github.com/javelin/javelin/internal/protocol/membership"
)

func describeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "describe",
		Short: "Give the network a name, a description, a link and a contact, for volunteers to see",
		Long: "Give the network a name, a description, a link and a contact, for volunteers to see, and print them. " +
			"What you leave out stays as it is, and an empty text removes one.",
		Args: noArgs,
	}
	flags := cmd.Flags()
	var given membership.Face
	flags.StringVar(&given.Name, "name", "", "what the network is called")
	flags.StringVar(&given.Description, "description", "", "a few sentences on what it is for")
	flags.StringVar(&given.Link, "link", "", "the `address` of a web page with more")
	flags.StringVar(&given.Contact, "contact", "", "whom to ask, such as a mail address")
	asJSON := flags.Bool("json", false, "print JSON")

	change := func(face membership.Face) membership.Face {
		if flags.Changed("name") {
			face.Name = given.Name
		}
		if flags.Changed("description") {
			face.Description = given.Description
		}
		if flags.Changed("link") {
			face.Link = given.Link
		}
		if flags.Changed("contact") {
			face.Contact = given.Contact
		}
		return face.Bounded()
	}
	return operatorCommand(cmd, func(ctx context.Context, dir string, _ []string) error {
		given.Link = strings.TrimSpace(given.Link)
		if err := checkFace(given); err != nil {
			return err
		}
		face, err := amendFace(ctx, dir, change)
		switch {
		case err != nil:
			return err
		case *asJSON:
			return printJSON(face)
		case face == membership.Face{}:
			fmt.Println("The network has no name yet; give it one, as in `javelin describe --name \"Smith Lab\"`.")
		}
		printFace(face)
		return nil
	})
}

func checkFace(face membership.Face) error {
	if err := membership.CheckLink(face.Link); face.Link != "" && err != nil {
		return fmt.Errorf("--link: %w", err)
	}
	return cmp.Or(
		checkLength("name", face.Name, membership.MaxName),
		checkLength("description", face.Description, membership.MaxDescription),
		checkLength("contact", face.Contact, membership.MaxContact),
	)
}

func checkLength(flag, text string, most int) error {
	if length := utf8.RuneCountInString(text); length > most {
		return fmt.Errorf("--%s has %d characters, and the limit is %d; shorten it", flag, length, most)
	}
	return nil
}

// amendFace needs to write in dir only if the face changes.
func amendFace(ctx context.Context, dir string, change func(membership.Face) membership.Face) (face membership.Face, err error) {
	rules, err := members.ReadRules(dir)
	if err != nil || change(rules.Face.Face) == rules.Face.Bounded() {
		return rules.Face.Bounded(), err
	}
	err = members.Amend(ctx, dir, func(old members.Rules) (members.Rules, error) {
		face = change(old.Face.Face)
		changed := max(time.Now().UnixNano(), old.Face.Changed+1)
		return members.Rules{Face: membership.DatedFace{Face: face, Changed: changed}}, nil
	})
	return face, err
}

// printFace prints a line for each part that a face has.
func printFace(face membership.Face) {
	face = face.Bounded()
	for _, line := range [][2]string{{"network", face.Name}, {"about", face.Description}, {"link", face.Link}, {"contact", face.Contact}} {
		if line[1] != "" {
			fmt.Printf("%s: %s\n", line[0], line[1])
		}
	}
}
