package agent

import (
	"context"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v4/disk"

	"github.com/javelin/javelin/internal/storage/statedir"
)

// The nodes of a cluster share their users' home folders. The first node to run an agent claims the
// usual folder, and each other one gets a folder below it. A machine that has only been renamed keeps its folder.

const (
	claimVersion = 1
	// startsWithin is how long after its claim an agent may not yet have locked the folder.
	startsWithin = 10 * time.Second
)

// claim names the machine that a folder belongs to.
type claim struct {
	Version int       `json:"version"`
	Node    string    `json:"node"`
	Made    time.Time `json:"made"`
}

func claimPath(shared string) string { return filepath.Join(shared, "node.json") }

func nodeName() string {
	name, _ := os.Hostname() // machines without names can't be told apart
	return name
}

// FindDir returns this machine's folder, given one that several machines may share.
func FindDir(ctx context.Context, shared string) (string, error) {
	return findDir(ctx, shared, nodeName())
}

// ClaimDir is FindDir for an agent that is about to start.
func ClaimDir(ctx context.Context, shared string) (string, error) {
	return claimDir(ctx, shared, nodeName())
}

func claimDir(ctx context.Context, shared, node string) (dir string, err error) {
	err = statedir.WithLock(ctx, claimPath(shared), func() error {
		dir, err = findDir(ctx, shared, node)
		if err != nil || dir != shared {
			return err
		}
		standing, _ := statedir.Read[claim](claimPath(shared), claimVersion) // findDir has reported any damage
		if standing.Node == node {
			return nil
		}
		return statedir.Write(claimPath(shared), claim{Version: claimVersion, Node: node, Made: time.Now()})
	})
	return dir, err
}

func findDir(ctx context.Context, shared, node string) (string, error) {
	own := filepath.Join(shared, "nodes", url.QueryEscape(node))
	if node != "" && exists(own) {
		return own, nil
	}
	standing, err := statedir.Read[claim](claimPath(shared), claimVersion)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	if standing.Node == node || !belongsElsewhere(ctx, shared, standing) {
		return shared, nil
	}
	return own, inheritSettings(shared, own)
}

// belongsElsewhere judges a folder that is unclaimed, or claimed under another name.
func belongsElsewhere(ctx context.Context, shared string, standing claim) bool {
	if _, err := Tell(ctx, shared, Ask); err == nil {
		return false // its agent runs here
	}
	if isLocked(shared) {
		return true
	}
	if standing.Node == "" {
		return false
	}
	hasOtherNodes := exists(filepath.Join(shared, "nodes"))
	return hasOtherNodes || time.Since(standing.Made).Abs() < startsWithin || isOnNetwork(ctx, shared)
}

// isLocked reports whether an agent, on any machine, has the folder.
func isLocked(dir string) bool {
	if !Exists(dir) {
		return false
	}
	lock, err := statedir.Lock(dir, "host")
	if err == nil {
		_ = lock.Close()
	}
	return errors.Is(err, statedir.ErrRunning)
}

func isOnNetwork(ctx context.Context, dir string) bool {
	networked := []string{"afs", "k-afs", "ceph", "cifs", "fhgfs", "gfs/gfs2", "gpfs", "lustre", "nfs", "ocfs2", "panfs", "smb", "smbfs"}
	usage, err := disk.UsageWithContext(ctx, dir)
	return err == nil && slices.Contains(networked, strings.ToLower(usage.Fstype))
}

// inheritSettings makes a node's folder, with the limits that the volunteer has set on the first node.
func inheritSettings(shared, own string) error {
	file, err := statedir.Read[settingsFile](settingsPath(shared), settingsVersion)
	if errors.Is(err, fs.ErrNotExist) {
		return os.MkdirAll(own, 0o700)
	}
	if err != nil {
		return err
	}
	delete(file.Settings, "name")
	return statedir.Write(settingsPath(own), file)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
