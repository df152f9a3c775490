//go:build !javelin_guest

package client

import (
	"flag"
	"fmt"
	"strings"
	"testing"
)

func TestAProgramCantTakeOneOfMainsFlags(t *testing.T) {
	var set flag.FlagSet
	set.Int("slots", 0, "")
	_, err := parseFlags(&set, nil)
	if err == nil || !strings.Contains(err.Error(), "-slots is Javelin's own") {
		t.Errorf("got %v", err)
	}
}

func TestAnInviteWithoutItsFlagIsRefused(t *testing.T) {
	word := "javelin1-client-" + strings.Repeat("a", 60)
	_, err := parseFlags(new(flag.FlagSet), []string{word})
	if err == nil || !strings.Contains(err.Error(), "give it as -invite") {
		t.Errorf("got %v", err)
	}
}

func TestWhichFlagsTravel(t *testing.T) {
	var set flag.FlagSet
	set.Int("computed", 7, "a default that a slot might not arrive at")
	changed := set.String("changed", "", "")
	set.Func("each", "", func(string) error { return nil })
	set.BoolFunc("on", "", func(string) error { return nil })
	set.Func("unused", "", func(string) error { return nil })
	args := strings.Fields("-each a -slots 3 -on -changed early -job name -each b argument")
	config, err := parseFlags(&set, args)
	if err != nil || config.Slots != 3 || config.Job != "name" {
		t.Fatalf("%+v, %v", config, err)
	}
	*changed = "late"
	flags, err := travellingFlags(&set, args)
	var got []string
	for _, f := range flags {
		got = append(got, f.Name+"="+f.Value)
	}
	if fmt.Sprint(got) != "[changed=late computed=7 each=a each=b on=true]" || err != nil {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestAFlagThatAnotherPackageParsedIsPointedOut(t *testing.T) {
	var set flag.FlagSet
	set.Int("known", 0, "")
	for args, want := range map[string]string{
		"run --scale=10":   "--scale",
		"-known 1 -s 10":   "-s",
		"--known=1 -5 - x": "",
	} {
		if got := flagLeftBehind(&set, strings.Fields(args), nil); got != want {
			t.Errorf("%s: got %q, want %q", args, got, want)
		}
	}
}
