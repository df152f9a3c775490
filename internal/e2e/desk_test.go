//go:build linux

package e2e

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/javelin/javelin/host"
	"github.com/javelin/javelin/internal/slot/sandbox"
	"github.com/javelin/javelin/internal/test/testnet"
)

// desk is a researcher who runs commands, in a folder of their own.
type desk struct {
	researcher
	dir string
}

// newDesk skips the test on a machine that can't confine native commands.
func newDesk(t *testing.T, invite string) desk {
	t.Helper()
	needNative(t)
	if err := host.ProbeCommands(t.Context(), sandbox.Native, t.TempDir()); err != nil {
		testnet.Skip(t, err.Error())
	}
	d := desk{newResearcher(t, invite), t.TempDir()}
	d.env = append(d.env, "XDG_CACHE_HOME="+t.TempDir())
	return d
}

// command takes flags that have no spaces in them, and then words as they are.
func (d desk) command(flags string, words ...string) *exec.Cmd {
	d.t.Helper()
	cmd := exec.Command(testnet.GoBuild(d.t, "./cmd/javelin"), append(strings.Fields(flags), words...)...)
	cmd.Dir = d.dir
	cmd.Env = d.env
	return cmd
}

func (d desk) javelin(flags string) *testnet.Process {
	d.t.Helper()
	return testnet.Start(d.t, d.command(flags))
}

// run is `javelin run FLAGS -- WORDS`.
func (d desk) run(flags string, words ...string) *testnet.Process {
	d.t.Helper()
	return testnet.Start(d.t, d.command("run "+flags+" --", words...))
}

// shell runs a script for each value, which it has as $1.
func (d desk) shell(flags, script string, values ...string) *testnet.Process {
	d.t.Helper()
	return d.run(flags, append([]string{"sh", "-c", script, "sh", "{}", ":::"}, values...)...)
}

// runPiped is run with its values from a pipe, so that the job lasts until that is closed.
func (d desk) runPiped(flags string, words ...string) (*testnet.Process, io.WriteCloser) {
	d.t.Helper()
	cmd := d.command("run "+flags+" --", append(words, "::::", "-")...)
	values, err := cmd.StdinPipe()
	must(d.t, err)
	return testnet.Start(d.t, cmd), values
}

// plainly runs a program in the folder with no Javelin, and returns what it prints.
func (d desk) plainly(words ...string) string {
	d.t.Helper()
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Dir = d.dir
	return testnet.Start(d.t, cmd).Output()
}

func (d desk) path(name string) string { return filepath.Join(d.dir, name) }

func (d desk) write(name, text string) {
	d.t.Helper()
	must(d.t, os.MkdirAll(filepath.Dir(d.path(name)), 0o755), os.WriteFile(d.path(name), []byte(text), 0o755))
}

func (d desk) read(name string) string {
	d.t.Helper()
	return readFile(d.t, d.path(name))
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

func (d desk) has(name string) bool {
	_, err := os.Lstat(d.path(name))
	return err == nil
}

func needPrograms(t *testing.T, names ...string) {
	t.Helper()
	for _, name := range names {
		if _, err := exec.LookPath(name); err != nil {
			testnet.Skip(t, "it needs "+name)
		}
	}
}
