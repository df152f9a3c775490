//go:build unix

package outputs

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/javelin/javelin/internal/protocol/task"
	"github.com/javelin/javelin/internal/storage/tree"
)

func TestNothingIsWrittenThroughALinkOutOfTheCurrentFolder(t *testing.T) {
	existing := files{"../outside/a": "kept", "out/b": "kept"}
	r := newRig(t, existing)
	must(t, os.Symlink("../outside", "relative"))
	must(t, os.Symlink(filepath.Join(r.outer, "outside"), "absolute"))
	must(t, os.Symlink("../../outside", "out/inner"))
	must(t, os.Symlink("../outside/missing", "dangling"))
	for _, c := range []struct{ out, name, want string }{
		{"relative", "relative/a", "out of the current folder"},
		{"relative/a", "relative/a", "out of the current folder"},
		{"absolute/new/*", "absolute/new/a", "out of the current folder"},
		{"dangling", "dangling/a", "can't be written"},
		{"out", "out/inner/a", "out/inner is a link"},
		{"*/a", "absolute/a", "absolute is a link"},
		{".", "relative/new/a", "relative is a link"},
	} {
		wantError(t, r.answer(1, asking(c.out), file(c.name, "x")), c.want)
	}
	wantError(t, r.Write(t.Context(), 1, &task.Head{Stdout: "relative/a"}, &task.Result{}), "out of the current folder")
	r.wantFiles(existing)
	if made, err := os.ReadDir("../outside"); err != nil || len(made) != 1 {
		t.Errorf("the folder outside has %v: %v", made, err)
	}
}

func TestOnlyALinkThatTheResearcherHasSpeltOutIsFollowed(t *testing.T) {
	r := newRig(t, files{"src/main.c": "kept"})
	must(t, os.Symlink("src", "result-latest"))
	wantError(t, r.answer(1, asking("result*"), file("result-latest/main.c", "x")), "result-latest is a link")
	must(t, r.answer(2, asking("result-latest/a"), file("result-latest/a", "x")))
	wantError(t, r.answer(3, asking("src/a"), file("src/a", "y")), "task 2 has returned src/a too")
	r.wantFiles(files{"src/main.c": "kept", "src/a": "x"})
}

func TestALinkInAnOutputsPlaceIsReplacedAndNotFollowed(t *testing.T) {
	r := newRig(t, files{"../outside": "kept"})
	must(t, os.Symlink("../outside", "soft"))
	must(t, os.Link("../outside", "hard"))
	must(t, r.answer(1, asking("soft", "hard"), file("soft", "x"), file("hard", "y")))
	r.wantFiles(files{"../outside": "kept", "soft": "x", "hard": "y"})
}

func TestAnOutputGetsNoRightsButToBeExecuted(t *testing.T) {
	r := newRig(t, files{"data": "old", "program": "old"})
	program := file("program", "x")
	program.Kind = tree.Program
	for name := range r.files() {
		must(t, os.Chmod(name, 0o755|fs.ModeSetuid))
	}
	must(t, r.answer(1, asking("."), file("data", "x"), program))
	for name, want := range map[string]fs.FileMode{"data": 0, "program": 0o100} {
		info, err := os.Lstat(name)
		must(t, err)
		if info.Mode()&(^fs.ModePerm|0o100) != want {
			t.Errorf("%s has the mode %v", name, info.Mode())
		}
	}
}
