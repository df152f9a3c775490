package guestbuild

import (
	"cmp"
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
)

// adopt takes over those of the running program's build settings that can change what it computes.
func (s *Source) adopt(settings []debug.BuildSetting) {
	for _, setting := range settings {
		switch setting.Key {
		case "-tags":
			s.Tags = setting.Value
		case "-ldflags":
			s.LDFlags = setting.Value
		case "-trimpath":
			s.Flags = append(s.Flags, "-trimpath")
		case "-gcflags", "-asmflags":
			if !onlyForDebugging(setting.Value) {
				s.Flags = append(s.Flags, setting.Key+"="+setting.Value)
			}
		case "GOEXPERIMENT", "GOFIPS140":
			s.Env = append(s.Env, setting.Key+"="+setting.Value)
		}
	}
}

// onlyForDebugging reports whether the compiler's flags just turn its optimiser off, which hosts are spared.
func onlyForDebugging(value string) bool {
	_, flags := cutPattern(value)
	return !slices.ContainsFunc(strings.Fields(flags), func(flag string) bool { return flag != "-N" && flag != "-l" })
}

// withGOFLAGS fills in the tags and linker's flags that `go build` would take from its settings.
func (s Source) withGOFLAGS(ctx context.Context) (Source, error) {
	printed, _, err := goCommand(ctx, s.Dir, nil, []string{"env", "GOFLAGS"})
	if err != nil {
		return s, err
	}
	last := map[string]string{}
	for _, word := range splitWords(string(printed)) {
		name, value, _ := strings.Cut(strings.TrimLeft(word, "-"), "=")
		last[name] = value
	}
	s.Tags = cmp.Or(s.Tags, last["tags"])
	s.LDFlags = cmp.Or(s.LDFlags, last["ldflags"])
	return s, nil
}

// goModule is part of what `go list` says of a package's module.
type goModule struct {
	Path, Version string
	Replace       *goModule
}

// checkVersions refuses source whose dependencies aren't those that the running program was built with.
func checkVersions(builtWith []*debug.Module, packages []goPackage) error {
	const local = "(devel)"
	built := map[string]string{}
	for _, m := range builtWith {
		built[m.Path] = cmp.Or(cmp.Or(m.Replace, m).Version, local)
	}
	for _, p := range packages {
		if p.Module == nil {
			continue
		}
		now := cmp.Or(cmp.Or(p.Module.Replace, p.Module).Version, local)
		if then, known := built[p.Module.Path]; known && then != now {
			return fmt.Errorf("this program was built with %s %s, but hosts would get %s; "+
				"build it again with this go.mod, or note that %s", p.Module.Path, then, now, buildAdvice)
		}
	}
	return nil
}
