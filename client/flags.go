//go:build !javelin_guest

package client

import (
	"flag"
	"fmt"
	"io"

	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/plain"
	"github.com/javelin/javelin/internal/slot/guest"
)

// travellingFlags returns the calls that give a slot's flags their values here.
// Plain flags travel even at their defaults, which a slot might compute differently.
func travellingFlags(set *flag.FlagSet, args []string) ([]guest.Flag, error) {
	given := recordFlags(set, args)
	var flags []guest.Flag
	size := 0
	set.VisitAll(func(f *flag.Flag) {
		values := given[f.Name]
		if _, own := f.Value.(ownFlag); own {
			return
		}
		if guest.IsSimple(f) || len(values) == 0 && f.Value.String() != f.DefValue {
			values = []string{f.Value.String()}
		}
		for _, value := range values {
			if plain.HideInvites(value) == value {
				flags, size = append(flags, guest.Flag{Name: f.Name, Value: value}), size+len(f.Name)+len(value)+16
			}
		}
	})
	if size > limit.Flags {
		return nil, fmt.Errorf("the program's flags take %d bytes, over the limit of %d; put large data in the pieces", size, limit.Flags)
	}
	return flags, nil
}

// recordFlags parses args again to learn each flag's arguments as they were
// typed: a custom flag's String need not be anything that its Set accepts.
func recordFlags(set *flag.FlagSet, args []string) map[string][]string {
	given := map[string][]string{}
	if !set.Parsed() {
		return given
	}
	var mirror flag.FlagSet
	mirror.SetOutput(io.Discard)
	set.VisitAll(func(f *flag.Flag) {
		define := mirror.Func
		if b, ok := f.Value.(interface{ IsBoolFlag() bool }); ok && b.IsBoolFlag() {
			define = mirror.BoolFunc
		}
		define(f.Name, "", func(value string) error {
			given[f.Name] = append(given[f.Name], value)
			return nil
		})
	})
	_ = mirror.Parse(args) // a program that parsed other arguments falls back on String
	return given
}
