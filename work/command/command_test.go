//go:build unix

package command_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/javelin/javelin/work/command"
	"github.com/javelin/javelin/work/worktest"
)

func packShell(t *testing.T, with ...string) (context.Context, command.Program) {
	t.Helper()
	ctx := worktest.Context(t.Context())
	shell, err := command.Pack(ctx, "sh", with...)
	if err != nil {
		t.Fatal(err)
	}
	return ctx, shell
}

func script(text string) []string { return []string{"-c", text} }

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got %v, want an error with %q", err, part)
	}
}

func TestAProgramGetsItsCallAndReturnsWhatItMade(t *testing.T) {
	ctx, shell := packShell(t)
	got, err := shell.Run(ctx, command.Call{
		Args:  script("cat; echo $GREETING >&2; cp in/a.txt out/copy; echo b >b.txt; echo c >unwanted; exit 10"),
		Env:   []string{"GREETING=hello"},
		Stdin: []byte("input"),
		Files: map[string][]byte{"in/a.txt": []byte("a"), "given.txt": nil},
		Out:   []string{"out/copy", "*.txt", "missing"},
	})
	want := command.Result{
		Status: 10,
		Stdout: []byte("input"),
		Stderr: []byte("hello\n"),
		Files:  map[string][]byte{"out/copy": []byte("a"), "b.txt": []byte("b\n")},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
}

func TestAProgramSeesThePackedFoldersAndTheirPrograms(t *testing.T) {
	t.Chdir(t.TempDir())
	err := errors.Join(os.MkdirAll("kit/bin", 0o700), os.WriteFile(filepath.Join("kit", "table"), []byte("row"), 0o600))
	if err := errors.Join(err, os.Symlink("/bin/cat", "kit/bin/show")); err != nil {
		t.Fatal(err)
	}
	ctx, shell := packShell(t, "kit")
	got, err := shell.Run(ctx, command.Call{Args: script("show kit/table"), Out: []string{"."}})
	if err != nil || string(got.Stdout) != "row" || len(got.Files) > 0 {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestABadCallIsRefusedWithAdvice(t *testing.T) {
	ctx, shell := packShell(t)
	many := map[string][]byte{}
	for i := range 1025 {
		many[fmt.Sprint(i)] = nil
	}
	for advice, call := range map[string]command.Call{
		"has a zero byte":             {Args: []string{"a\x00"}},
		"Args and Env take over":      {Args: []string{strings.Repeat("a", 8<<20)}},
		`"HOME"; write NAME=VALUE`:    {Env: []string{"HOME"}},
		`Files have "../a"; give`:     {Files: map[string][]byte{"../a": nil}},
		`"a" as a file and as a fold`: {Files: map[string][]byte{"a": nil, "a/b/c": nil}},
		"over 1024 Files":             {Files: many},
		`Out has "/tmp/a"; give`:      {Out: []string{"/tmp/a"}},
		"which is no pattern":         {Out: []string{"a["}},
		"Out has over 256 paths":      {Out: make([]string, 257)},
		"give large files to":         {Stdin: make([]byte, 16<<20)},
		"have it write less":          {Args: script("head -c 17000000 /dev/zero")},
		"is a link":                   {Args: script("ln -s a b"), Out: []string{"b"}},
	} {
		_, err := shell.Run(ctx, call)
		wantError(t, err, advice)
	}
}

func TestAMissingProgramOrContextIsExplained(t *testing.T) {
	ctx, shell := packShell(t)
	_, err := command.Pack(ctx, "no-such-solver")
	wantError(t, err, "install it")
	_, err = command.Pack(ctx, "sh", "no-such-folder")
	wantError(t, err, "no-such-folder")
	_, err = command.Pack(ctx, "solver.wasm")
	wantError(t, err, "pack a native build")
	_, err = command.Pack(t.Context(), "sh")
	wantError(t, err, "this context has no network")
	_, err = command.Program{}.Run(ctx, command.Call{})
	wantError(t, err, "isn't from command.Pack")
	_, err = shell.Run(worktest.Context(t.Context()), command.Call{})
	wantError(t, err, "use one worktest.Context")
}

func TestAProgramEndsWithItsContext(t *testing.T) {
	ctx, shell := packShell(t)
	endless := command.Call{Args: script("exec sleep 3600")}

	limited, release := context.WithTimeout(ctx, 50*time.Millisecond)
	defer release()
	got, err := shell.Run(limited, endless)
	if !errors.Is(err, context.DeadlineExceeded) || got.Status != -1 {
		t.Errorf("at a deadline: status %d, %v", got.Status, err)
	}

	cancelled, cancel := context.WithCancel(ctx)
	time.AfterFunc(50*time.Millisecond, cancel)
	got, err = shell.Run(cancelled, endless)
	if !errors.Is(err, context.Canceled) || got.Status != -1 {
		t.Errorf("when cancelled: status %d, %v", got.Status, err)
	}
}
