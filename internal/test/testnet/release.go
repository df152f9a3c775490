package testnet

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// firstRelease is the commit of release 1.
const firstRelease = "3b14db9"

// Release is the programs of an earlier release, as its users have them.
type Release struct {
	// Javelin is the command, and Client a client that carries its guests.
	Javelin, Client string
}

// FirstRelease builds release 1 from git's history, with its package pkg as the client.
// It skips the test if the checkout lacks that history, even in CI.
func FirstRelease(t testing.TB, pkg string) Release {
	t.Helper()
	lookUp := exec.Command("git", "-C", Root(), "cat-file", "-e", firstRelease+"^{commit}")
	if out, err := lookUp.CombinedOutput(); err != nil {
		t.Skipf("it needs commit %s, which a shallow clone or an archive lacks: %v: %s", firstRelease, err, out)
	}
	source := once(t, "release-1-source", func(dir string) error { return unpackCommit(t, firstRelease, dir) })
	javelin := once(t, "release-1/javelin", func(output string) error {
		return compile(t, source, "go", "build", "-o", output, "./cmd/javelin")
	})
	client := once(t, "release-1/"+filepath.Base(pkg), func(output string) error {
		return compile(t, source, javelin, "build", "-o", output, pkg)
	})
	return Release{Javelin: javelin, Client: client}
}

func unpackCommit(t testing.TB, commit, dir string) error {
	archive := dir + ".tar"
	if err := compile(t, Root(), "git", "archive", "-o", archive, commit); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	return compile(t, dir, "tar", "-xf", archive)
}
