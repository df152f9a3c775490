package embedded

import (
	"context"
	"fmt"
	"runtime"

	"github.com/shirou/gopsutil/v4/disk"

	"github.com/javelin/javelin/host"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/researcher/clientdir"
	"github.com/javelin/javelin/internal/storage/treecache"
)

// adaptToCommands keeps what is unpacked for the next run, unless another is using that, and gives tasks half of the free disk.
func (n *Network) adaptToCommands(ctx context.Context, config *host.Config, scratch string) {
	dir := scratch
	if cache := string(clientdir.OpenCache("commands")); cache != "" && n.lock(cache) == nil {
		dir = cache
		config.Trees = cache
	}
	if usage, err := disk.UsageWithContext(ctx, dir); err == nil {
		config.Disk = max(config.Disk, min(int64(usage.Free/2), limit.MaxDisk))
	}
	// A module that stands in for a native program runs only if that can't.
	config.TrustsSandbox = false
	// Chunks come from this same process, so a second copy of them would only take time.
	config.KeepsNoChunks = true
}

// HasTree reports whether the network's host has unpacked a tree.
func (n *Network) HasTree(id treecache.ID) bool { return n.host.HasTree(id) }

// CheckCommands returns why this machine can't run native programs of a platform.
func (n *Network) CheckCommands(ctx context.Context, platform string) error {
	if own := runtime.GOOS + "/" + runtime.GOARCH; own != platform {
		return fmt.Errorf("the program is for %s, and this machine is %s; run it on a network by --invite, or give --wasm", platform, own)
	}
	if err := n.host.CheckNativeCommands(ctx); err != nil {
		return fmt.Errorf("this machine can't confine a native program, and runs none unconfined: %w", err)
	}
	return nil
}
