package task

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/javelin/javelin/internal/protocol/limit"
)

// parts are what a task is joined from.
type parts struct {
	plan Plan
	head Head
	body Body
}

func sample() *parts {
	software := &Software{Program: "/bin/sim", Mounts: []Mount{{Path: "/", Tree: &Tree{}}, {Path: "/lib", Link: "usr/lib"}}}
	return &parts{
		plan: Plan{Software: software, Inputs: []Mount{{Path: Folder + "/ref\xff", Tree: &Tree{Entries: 1}, IsFile: true}}},
		head: Head{Outs: []Out{{Path: "."}, {Path: "out/*", IsPattern: true}}, Stdout: "log"},
		body: Body{Args: []string{"sim"}, Inputs: []Mount{{Path: "/devices", Tree: &Tree{}}}, Dir: Folder, Checkpoint: "state"},
	}
}

func TestATaskSeesItsSoftwareThenThePlansInputsThenItsOwn(t *testing.T) {
	p := sample()
	joined, err := Join(&p.plan, p.head, p.body)
	if err != nil {
		t.Fatal(err)
	}
	if want := slices.Concat(p.plan.Software.Mounts, p.plan.Inputs, p.body.Inputs); !reflect.DeepEqual(joined.Mounts(), want) {
		t.Errorf("got %v, want %v", joined.Mounts(), want)
	}
}

func TestATasksOwnSoftwareReplacesThePlans(t *testing.T) {
	p := sample()
	p.body.Software = &Software{Module: &Tree{}}
	joined, err := Join(&p.plan, p.head, p.body)
	if err != nil || joined.Software != p.body.Software {
		t.Errorf("got %+v, %v", joined, err)
	}
}

func TestATaskPastItsBoundsOrOutsideItsFolderIsRefused(t *testing.T) {
	mount := func(m Mount) func(*parts) { return func(p *parts) { p.body.Inputs = []Mount{m} } }
	files := &Tree{}
	cases := map[string]struct {
		spoil func(*parts)
		want  string
	}{
		"no software":           {func(p *parts) { p.plan.Software = nil }, "no program"},
		"nothing to execute":    {func(p *parts) { p.plan.Software.Program = "" }, "no program"},
		"no arguments":          {func(p *parts) { p.body.Args = nil }, "no program"},
		"a zero in a variable":  {func(p *parts) { p.body.Env = []string{"A=\x00"} }, "zero byte"},
		"a zero in the program": {func(p *parts) { p.plan.Software.Program = "/a\x00" }, "zero byte"},
		"long arguments":        {func(p *parts) { p.body.Args[0] = strings.Repeat("a", limit.Arguments) }, "over 1 MiB"},
		"many mounts":           {func(p *parts) { p.body.Inputs = slices.Repeat(p.body.Inputs, limit.Mounts) }, "over 4096 inputs"},
		"a relative mount":      {mount(Mount{Path: "a", Tree: files}), "nothing can be put"},
		"a mount that climbs":   {mount(Mount{Path: "/a/../..", Tree: files}), "nothing can be put"},
		"a mount in /proc":      {mount(Mount{Path: "/proc/1", Tree: files}), "nothing can be put"},
		"a link at /dev":        {mount(Mount{Path: "/dev", Link: "a"}), "nothing can be put"},
		"a mount of nothing":    {mount(Mount{Path: "/a"}), "nothing can be put"},
		"a link with files":     {mount(Mount{Path: "/a", Link: "b", Tree: files}), "nothing can be put"},
		"a file as the root":    {mount(Mount{Path: "/", Tree: files, IsFile: true}), "nothing can be put"},
		"a zero in a link":      {mount(Mount{Path: "/a", Link: "\x00"}), "no link can have"},
		"a long link":           {mount(Mount{Path: "/a", Link: strings.Repeat("a", limit.Path)}), "no link can have"},
		"many outputs":          {func(p *parts) { p.head.Outs = slices.Repeat(p.head.Outs, limit.Outs) }, "over 256 outputs"},
		"an output outside":     {func(p *parts) { p.head.Outs[0].Path = "../a" }, "isn't inside"},
		"a log outside":         {func(p *parts) { p.head.Stdout = "/a" }, "isn't inside"},
		"a checkpoint outside":  {func(p *parts) { p.body.Checkpoint = ".." }, "isn't inside"},
		"a folder outside":      {func(p *parts) { p.body.Folders = []string{"a/../../b"} }, "isn't inside"},
		"a relative start":      {func(p *parts) { p.body.Dir = "a" }, "can't start"},
	}
	for name, c := range cases {
		p := sample()
		c.spoil(p)
		if _, err := Join(&p.plan, p.head, p.body); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want an error with %q", name, err, c.want)
		}
	}
}

func TestAPlanIsReadAsItWasSentAndNothingElseIsOne(t *testing.T) {
	plan := &sample().plan
	guest := plan.Guest()
	if got, err := ReadPlan(guest); err != nil || !reflect.DeepEqual(got, plan) {
		t.Errorf("got %+v, %v", got, err)
	}
	for _, other := range [][]byte{guest[:len(guest)-1], Encode(plan), []byte("javelin plan 2\n\xa0")} {
		if _, err := ReadPlan(other); err == nil {
			t.Errorf("%q passed for a plan", other)
		}
	}
}
