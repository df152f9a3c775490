//go:build unix

package guestbuild

import (
	"os"
	"path/filepath"
	"testing"
)

func TestTheGoCommandIsJudgedByItsExitAlone(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	for script, want := range map[string]string{
		// The child keeps the output open after the exit, which is how a busy machine looks.
		"sleep 1 & printf listed":    "listed",
		"echo ' no luck' >&2; false": "error: no luck",
		"exit 3":                     "error: exit status 3",
	} {
		if err := os.WriteFile(filepath.Join(dir, "go"), []byte("#!/bin/sh\n"+script), 0o700); err != nil {
			t.Fatal(err)
		}
		out, err := Source{}.runGo(t.Context(), nil, "list")
		if err != nil {
			out = []byte("error: " + err.Error())
		}
		if string(out) != want {
			t.Errorf("%s: got %q, want %q", script, out, want)
		}
	}
}
