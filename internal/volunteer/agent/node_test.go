package agent

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/javelin/javelin/internal/storage/statedir"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantDir(t *testing.T, shared, node, want string) {
	t.Helper()
	got, err := claimDir(t.Context(), shared, node)
	if err != nil || got != want {
		t.Fatalf("%s got %s and %v, want %s", node, got, err, want)
	}
}

func claimedLongAgoBy(t *testing.T, node string) (shared string) {
	t.Helper()
	shared = t.TempDir()
	must(t, statedir.Write(claimPath(shared), claim{Version: claimVersion, Node: node, Made: time.Now().Add(-time.Hour)}))
	return shared
}

// runElsewhere leaves in dir what an agent on another machine does.
func runElsewhere(t *testing.T, dir string) {
	t.Helper()
	lock, err := statedir.Lock(dir, "host")
	must(t, err)
	t.Cleanup(func() { _ = lock.Close() })
	must(t, statedir.Write(controlPath(dir), controlFile{Version: controlVersion, Address: "127.0.0.1:0", Node: "far-node"}))
}

func TestNodesThatStartTogetherGetAFolderEachWithTheSameLimits(t *testing.T) {
	shared := t.TempDir()
	must(t, Change(t.Context(), shared, map[string]string{"cpu": "25%", "name": "first"}, 8<<30))
	second := filepath.Join(shared, "nodes", "n2")
	for range 2 {
		wantDir(t, shared, "n1", shared)
		wantDir(t, shared, "n2", second)
	}
	settings, _, err := Load(second, nil)
	must(t, err)
	if settings.lend.Share != 25 || settings.lend.Name == "first" {
		t.Errorf("the second node has %+v", settings.lend)
	}
}

func TestARenamedMachineKeepsItsFolder(t *testing.T) {
	shared := claimedLongAgoBy(t, "at-home")
	if isOnNetwork(t.Context(), shared) {
		t.Skip("the temporary folder is on a network")
	}
	wantDir(t, shared, "at-work", shared)
}

// The releases' fixtures have no claim, since their agents are given a folder.
func TestAClaimAsReleaseTwoStoredItStillHolds(t *testing.T) {
	shared := t.TempDir()
	must(t, os.Mkdir(filepath.Join(shared, "nodes"), 0o700))
	must(t, os.WriteFile(filepath.Join(shared, "node.json"), []byte(`{"version": 1, "node": "n1", "made": "2026-01-02T03:04:05Z"}`), 0o600))
	wantDir(t, shared, "n2", filepath.Join(shared, "nodes", "n2"))
	wantDir(t, shared, "n1", shared)
}

func TestAFolderThatIsInUseElsewhereIsLeftAlone(t *testing.T) {
	for _, shared := range []string{claimedLongAgoBy(t, "far-node"), t.TempDir()} { // release 1 made no claims
		runElsewhere(t, shared)
		wantDir(t, shared, "n2", filepath.Join(shared, "nodes", "n2"))
		if _, err := Tell(t.Context(), shared, Ask); err == nil || !strings.Contains(err.Error(), "runs on the machine far-node") {
			t.Errorf("asking in the other machine's folder: %v", err)
		}
	}
}
