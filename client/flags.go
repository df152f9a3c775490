//go:build !javelin_guest

package client

import (
	"flag"
	"fmt"
	"io"
	"regexp"
	"slices"

	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/plain"
	"github.com/javelin/javelin/internal/slot/guest"
)

// flagOverhead is about what a flag takes in a message, beyond its name and value.
const flagOverhead = 16

// travellingFlags returns the calls that give a slot's flags their values here.
// Plain flags travel even at their defaults, which a slot might compute differently.
func travellingFlags(set *flag.FlagSet, args []string) ([]guest.Flag, error) {
	given := recordFlags(set, args)
	flags, err := guest.Carried()
	if err != nil {
		return nil, err
	}
	set.VisitAll(func(f *flag.Flag) {
		if _, own := f.Value.(ownFlag); own {
			return
		}
		values := given[f.Name]
		setByProgram := len(values) == 0 && f.Value.String() != f.DefValue
		if guest.IsSimple(f) || setByProgram {
			values = []string{f.Value.String()}
		}
		for _, value := range values {
			if holdsInvite(value) {
				continue
			}
			flags = append(flags, guest.Flag{Name: f.Name, Value: value})
		}
	})
	size := 0
	for _, f := range flags {
		size += len(f.Name) + len(f.Value) + flagOverhead
	}
	if size > limit.Flags {
		return nil, fmt.Errorf("the program's flags and carried variables take %d bytes, over the limit of %d; put large data in the pieces",
			size, limit.Flags)
	}
	return flags, nil
}

// withoutIgnored keeps flags from the slots too, so that no result can depend on one that its key leaves out.
func withoutIgnored(set *flag.FlagSet, flags []guest.Flag, ignored []string) ([]guest.Flag, error) {
	for _, name := range ignored {
		isNamed := func(f guest.Flag) bool { return guest.NameOf(f) == name }
		if set.Lookup(name) == nil && !slices.ContainsFunc(flags, isNamed) {
			return nil, fmt.Errorf("client.IgnoreFlags names %q, which is none of the program's flags or carried variables; "+
				"give the name without its dash", name)
		}
	}
	return slices.DeleteFunc(flags, func(f guest.Flag) bool { return slices.Contains(ignored, guest.NameOf(f)) }), nil
}

// flagLeftBehind names a flag in args that another package has parsed, unless the program knows of Carry.
func flagLeftBehind(set *flag.FlagSet, args []string, travelling []guest.Flag) string {
	if set.Parsed() || slices.ContainsFunc(travelling, guest.IsCarried) {
		return ""
	}
	for _, arg := range args {
		match := flagWord.FindStringSubmatch(arg)
		if match != nil && set.Lookup(match[2]) == nil && !holdsInvite(match[1]) {
			return match[1]
		}
	}
	return ""
}

// flagWord captures a flag as it was typed, and its bare name.
var flagWord = regexp.MustCompile(`^(--?(\pL[^=]*))`)

func holdsInvite(text string) bool { return plain.HideInvites(text) != text }

// recordFlags parses args again to learn each flag's arguments as they were
// typed: a custom flag's String need not be anything that its Set accepts.
func recordFlags(set *flag.FlagSet, args []string) map[string][]string {
	given := map[string][]string{}
	if !set.Parsed() {
		return given
	}
	var recorder flag.FlagSet
	recorder.SetOutput(io.Discard)
	set.VisitAll(func(f *flag.Flag) {
		define := recorder.Func
		if b, ok := f.Value.(interface{ IsBoolFlag() bool }); ok && b.IsBoolFlag() {
			define = recorder.BoolFunc
		}
		define(f.Name, "", func(value string) error {
			given[f.Name] = append(given[f.Name], value)
			return nil
		})
	})
	_ = recorder.Parse(args) // a program that parsed other arguments falls back on String
	return given
}
