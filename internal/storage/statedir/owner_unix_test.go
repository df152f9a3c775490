//go:build unix

package statedir

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestWhatRootWritesBelongsToTheFoldersOwner(t *testing.T) {
	const service = 1234
	dir := t.TempDir()
	if err := os.Chown(dir, service, service); err != nil || os.Geteuid() != 0 {
		if os.Getenv("CI") == "true" {
			t.Fatal("only root can give a folder away")
		}
		t.Skip("only root can give a folder away")
	}
	lock, err := Lock(dir, "host")
	if err != nil {
		t.Fatal(err)
	}
	defer lock.Close()
	file := filepath.Join(dir, "rules.json")
	if err := WithLock(t.Context(), file, func() error { return Write(file, 1) }); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"host.lock", "rules.json", "rules.json.lock"} {
		var stat syscall.Stat_t
		if err := syscall.Stat(filepath.Join(dir, name), &stat); err != nil || stat.Uid != service {
			t.Errorf("%s belongs to user %d (%v)", name, stat.Uid, err)
		}
	}
}
