//go:build linux

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/javelin/javelin/internal/test/testnet"
)

// addLinkedInputs makes two folders, with a link within the first and one from there to the second.
func (d desk) addLinkedInputs() {
	d.write("data/a", "a\n")
	d.write("data/sub/b", "b\n")
	d.write("other/c", "c\n")
	must(d.t, os.Symlink("../a", d.path("data/sub/up")), os.Symlink("../other", d.path("data/across")))
}

// outsideFile makes a file outside the desk's folder, in one of its own.
func outsideFile(t *testing.T, text string) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "outside")
	must(t, os.WriteFile(file, []byte(text), 0o644))
	return file
}

func TestACModuleFindsItsFilesAsANativeProgramDoes(t *testing.T) {
	t.Parallel()
	needPrograms(t, "clang")
	d := newDesk(t, "")
	source := filepath.Join(testnet.Root(), "internal/e2e/testdata/libc/steps.c")
	if out, err := exec.Command("clang", "--target=wasm32-wasi", "-o", d.path("steps.wasm"), source).CombinedOutput(); err != nil {
		testnet.Skip(t, fmt.Sprintf("it needs lld, wasi-libc and libclang-rt-dev-wasm32: %s", out))
	}
	d.plainly("clang", "-o", "steps", source)
	d.addLinkedInputs()
	absolute := outsideFile(t, "absolute\n")

	// Each of the later steps has a name that the root has too.
	steps := strings.Fields("cat b cat ./up cat ../a cat ../across/c cat ../across/../data/a count . count .. cat missing " +
		"write /dev/null mkdir tmp write draft keep tmp/x cat tmp/x count tmp mkdir dev write dev/y remove dev/y cat " + absolute)
	flags := "--local --in data --in other --in " + absolute + " --workdir data/sub --out data/sub/tmp"
	got := d.run(flags, append([]string{"steps.wasm"}, steps...)...).Output()
	want(t, d.read("data/sub/tmp/x"), "draft\n")
	must(t, os.RemoveAll(d.path("data/sub/tmp")))
	want(t, got, desk{d.researcher, d.path("data/sub")}.plainly(append([]string{d.path("steps")}, steps...)...))

	secret := outsideFile(t, "secret")
	climb := strings.Repeat("../", 20) + secret
	got = d.run("--local --in data/a", "steps.wasm", "cat", climb, "write", "../escaped", "write", "data/../data/a").Output()
	want(t, got, "failed: cat "+climb+"\nfailed: write ../escaped\nfailed: write data/../data/a")

	for fault, program := range map[string]string{
		"imports env.plot, which hosts don't have; build it": "void plot(void); int main(void) { plot(); }",
		"crashed: wasm error: unreachable":                   "int main(void) { __builtin_trap(); }",
	} {
		d.write("faulty.c", program)
		d.plainly("clang", "--target=wasm32-wasi", "-Wl,--allow-undefined", "-o", "faulty.wasm", "faulty.c")
		d.run("--local --tries 1", "faulty.wasm").Fails(fault)
	}
	d.write("cut.wasm", d.read("steps.wasm")[:100])
	d.run("--local", "cut.wasm").Fails("its module can't be read: .*; build it as a command for WASI preview 1")
}

// A host takes seconds to compile a Go module, so these share one host, with one slot.
func TestAGoModuleOnAHostThatRunsOnlyModules(t *testing.T) {
	t.Parallel()
	needRunner(t, "wasm")
	n := testnet.BNS(t)
	home := n.NewBroker()
	hostFlags := []string{"--commands", "wasm", "--slot-memory", "128MiB"}
	first := n.Host("first", hostFlags...)
	programs := t.TempDir()
	for name, platform := range map[string][]string{"steps": nil, "steps.wasm": {"GOOS=wasip1", "GOARCH=wasm"}} {
		build := exec.Command("go", "build", "-o", filepath.Join(programs, name), "./internal/e2e/testdata/module")
		build.Dir = testnet.Root()
		build.Env = platform
		testnet.Start(t, build).Output()
	}
	try := func(name string, test func(*testing.T, moduleDesk)) {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t, n.Invite("client"))
			d.addLinkedInputs()
			test(t, moduleDesk{desk: d, native: filepath.Join(programs, "steps"), module: filepath.Join(programs, "steps.wasm")})
		})
	}
	try("it gets what it is given", aModuleGetsWhatItIsGiven)
	try("it stands in for a native program", aModuleStandsInForANativeProgram)
	try("it is confined", aModuleIsConfined)
	try("it fails alone at a limit", aModuleFailsAloneAtALimit)
	try("its outputs survive its host and its broker", func(t *testing.T, d moduleDesk) {
		aModulesOutputsSurviveItsHost(t, d, func() {
			first.Kill()
			home.Restart()
			n.Host("second", hostFlags...)
		})
	})
}

// moduleDesk has the two builds of testdata/module.
type moduleDesk struct {
	desk
	native, module string
}

func (d moduleDesk) steps(flags string, steps ...string) *testnet.Process {
	d.t.Helper()
	return d.run(flags, append([]string{d.module}, steps...)...)
}

func aModuleGetsWhatItIsGiven(t *testing.T, d moduleDesk) {
	got := d.steps("--in data --in other --workdir data/sub --stdin other/c --env NAME=a=b --out data/sub/new",
		"env NAME", "stdin", "cat up", "cat ../across/c", "upper b new", "append new more", "ls .", "write /dev/stdout end")
	want(t, got.Output(), "a=b\nc\na\nc\n[b new up]\nend")
	want(t, d.read("data/sub/new"), "B\nmore\n")

	// These two are named like folders of the root.
	d.write("tmp/own", "own\n")
	d.write("javelin", "program\n")
	input, kit := outsideFile(t, "input\n"), outsideFile(t, "kit\n")
	linkToKit := filepath.Join(t.TempDir(), "link")
	must(t, os.Symlink(filepath.Dir(kit), linkToKit))
	got = d.steps("--in tmp --in javelin --in "+input+" --with "+linkToKit,
		"cat tmp/own", "cat javelin", "cat "+input, "cat "+linkToKit+"/outside", "write /tmp/x y", "ls tmp")
	want(t, got.Output(), "own\nprogram\ninput\nkit\n[own]")

	d.steps("", "exit 3").Fails("exit status 3")
	want(t, d.steps("--ok-exit 3", "echo fine", "exit 3").Output(), "fine")
}

func aModuleStandsInForANativeProgram(t *testing.T, d moduleDesk) {
	want(t, d.run("--wasm "+d.module, d.native, "system").Output(), "wasip1")
	want(t, d.run("--local --wasm "+d.module, d.native, "system").Output(), "linux")
}

func aModuleIsConfined(t *testing.T, d moduleDesk) {
	secret, kit := outsideFile(t, "secret"), outsideFile(t, "kit")
	must(t, os.Symlink(secret, kit+".link"))
	forbidden := []string{
		"cat " + secret, "write " + secret + " x", "cat " + kit + ".link", "write " + kit + ".new x", "ls /etc", "mkdir /new", "write ../new x",
		"write data/a x", "append data/a x", "truncate data/a 0", "touch data/a", "remove data/a", "rename data/a moved", "rename data moved",
		"rename own data/a", "write data/sub/up x", "link data/a alias", "symlink / root", "rename /tmp moved",
	}
	got := d.steps("--in data --in other --with "+filepath.Dir(kit), slices.Concat([]string{"write own x"}, forbidden, []string{"cat data/a"})...)
	want(t, got.Output(), "failed: "+strings.Join(forbidden, "\nfailed: ")+"\na")

	look := []string{"ls .", "ls /tmp", "ls other"}
	litter := []string{"write left x", "write /tmp/left x", "write other/left x"}
	got = d.steps("--in other", slices.Concat(look, litter, look, []string{"echo {}", ":::", "task", "task"})...)
	oneTask := "[other]\n[]\n[c]\n[left other]\n[left]\n[c left]\ntask"
	want(t, got.Output(), oneTask+"\n"+oneTask)
}

func aModuleFailsAloneAtALimit(t *testing.T, d moduleDesk) {
	const overDisk = "it wrote or printed over 4 MiB"
	causes := map[string]string{
		"hoard 200":                 "it used over 128 MiB of memory; give --memory",
		"flood":                     overDisk,
		"fill big":                  overDisk,
		"fill-deleted big":          overDisk,
		"truncate small 2000000000": overDisk,
	}
	steps := []string{"write small x", "{}", ":::"}
	var failures []string
	for step, cause := range causes {
		steps = append(steps, step)
		failures = append(failures, fmt.Sprintf("task %d failed on \\S+: %s", len(failures)+1, cause))
	}
	got := d.steps("--tries 1 --disk 4MiB", append(steps, "hoard 10")...)
	got.Fails(append(failures, "5 of 6 tasks failed")...)
	wantMatch(t, got.Stdout(), "hoarded 10\n")

	const overTime = " failed on \\S+: it ran over its time limit of 200ms"
	d.steps("--tries 1 --timeout 200ms", ":::", "spin", "sleep").Fails("task 1"+overTime, "task 2"+overTime)
}

func aModulesOutputsSurviveItsHost(t *testing.T, d moduleDesk, replaceHost func()) {
	job := d.steps("--keep-order --checkpoint state --in data/a --out res/{#}",
		"{}", "upper data/a res/{#}", "append res/{#} {#}", "cat res/{#}", ":::", "echo first", "halt state", "echo last")
	// By now a second checkpoint has followed the first.
	job.Await("saved 30")
	replaceHost()
	got := job.Output()
	job.Await("resumed")

	must(t, os.Rename(d.path("res"), d.path("returned")), os.Mkdir(d.path("res"), 0o755))
	var printed []string
	for i, step := range []string{"echo first", "echo halting", "echo last"} {
		number := fmt.Sprint(i + 1)
		output := "res/" + number
		printed = append(printed, d.plainly(d.native, step, "upper data/a "+output, "append "+output+" "+number, "cat "+output))
		want(t, d.read("returned/"+number), d.read(output))
	}
	want(t, got, strings.Join(printed, "\n"))
}
