package guestbuild

import (
	"runtime/debug"
	"slices"
	"strings"
	"testing"
)

func TestWhichOfTheLinkersFlagsAGuestGets(t *testing.T) {
	for ldflags, want := range map[string]string{
		"-s -w -linkmode external -extldflags '-static -X'": "",
		"-X main.a=1 -buildmode=pie --X=main.b=2":           "-X=main.a=1 -X=main.b=2",
		`all=-X 'main.a=two words' -X "main.b=it's so"`:     `'-X=main.a=two words' "-X=main.b=it's so"`,
		"example.org/sim=-X main.a= -checklinkname=0":       "-X=main.a= -checklinkname=0",
		"./...=-s":          "",
		"./...=-X main.a=1": "refused",
	} {
		words, err := guestLinkerWords(ldflags, "example.org/sim")
		got := joinWords(words)
		if err != nil {
			got = "refused"
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", ldflags, got, want)
		}
	}
}

func FuzzLinkerWords(f *testing.F) {
	f.Add(`all=-X 'main.a=two words' -X main.b="'`)
	f.Fuzz(func(t *testing.T, ldflags string) {
		words, _ := guestLinkerWords(ldflags, "")
		if again := splitWords(joinWords(words)); !slices.Equal(again, words) {
			t.Errorf("%q became %q", words, again)
		}
	})
}

func TestTheSettingsThatChangeResultsAreAdopted(t *testing.T) {
	var s Source
	s.adopt([]debug.BuildSetting{
		{Key: "-gcflags", Value: "all=-N -l"}, {Key: "-gcflags", Value: "-lang=go1.21"},
		{Key: "-buildmode", Value: "pie"}, {Key: "GOEXPERIMENT", Value: "jsonv2"}, {Key: "GOAMD64", Value: "v3"},
	})
	if got := strings.Join(slices.Concat(s.Flags, s.Env), " "); got != "-gcflags=-lang=go1.21 GOEXPERIMENT=jsonv2" {
		t.Errorf("got %s", got)
	}
}

func TestADependencyOfAnotherVersionIsRefused(t *testing.T) {
	built := []*debug.Module{
		{Path: "a", Version: "v1.0.0"},
		{Path: "b", Version: "v1.0.0", Replace: &debug.Module{Path: "../b", Version: "(devel)"}},
	}
	for _, c := range []struct {
		now     goModule
		refused bool
	}{
		{goModule{Path: "a", Version: "v1.0.0"}, false},
		{goModule{Path: "a", Version: "v1.1.0"}, true},
		{goModule{Path: "b", Version: "v2.0.0", Replace: &goModule{Path: "../b"}}, false},
		{goModule{Path: "b", Version: "v1.0.0"}, true},
		{goModule{Path: "only/in/the/guest", Version: "v1.0.0"}, false},
	} {
		if err := checkVersions(built, []goPackage{{Module: &c.now}}); (err != nil) != c.refused {
			t.Errorf("%+v: %v", c.now, err)
		}
	}
}
