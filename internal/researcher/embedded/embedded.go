// Package embedded runs a whole network inside a client that has no invite: the
// same BNS, broker, host and sandbox, on loopback, for as long as the client runs.
package embedded

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/javelin/javelin/broker"
	"github.com/javelin/javelin/host"
	"github.com/javelin/javelin/internal/cluster/members"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/researcher/clientdir"
	"github.com/javelin/javelin/internal/server"
	"github.com/javelin/javelin/internal/slot/sandbox"
	"github.com/javelin/javelin/internal/transport/identity"
	"github.com/javelin/javelin/internal/ui/metrics"
)

const (
	scratchPattern = "javelin-embedded-*"
	// keepFor is how long a named job's folder outlasts its last use.
	keepFor = 30 * 24 * time.Hour
)

// Network is a running embedded network.
type Network struct {
	// Invite and IdentityFile are the client's. The file is empty unless the network has a name.
	Invite, IdentityFile string
	Platform             string // of its host
	// Cores is the most that one leaf can have.
	Cores int

	host *host.Host
	undo []func() error // in the order of starting
}

// Config describes a network.
type Config struct {
	// Name, unless empty, keeps the network's jobs for the next one of that name.
	Name  string
	Slots int
	// ForCommands says that all its jobs are from `javelin run`.
	ForCommands bool
}

// Start returns once a client can join. The caller must Close the network.
func Start(ctx context.Context, config Config, registry *metrics.Registry) (*Network, error) {
	sweep(config.Name)
	n := &Network{}
	// It outlasts ctx, so that a cancelled job can still be wound up on it.
	if err := n.start(context.WithoutCancel(ctx), config, registry); err != nil {
		return nil, fmt.Errorf("starting the embedded network: %w", errors.Join(err, n.Close()))
	}
	return n, nil
}

func (n *Network) start(ctx context.Context, config Config, registry *metrics.Registry) error {
	name, slots := config.Name, config.Slots
	scratch, err := os.MkdirTemp("", scratchPattern)
	if err != nil {
		return err
	}
	n.undo = append(n.undo, func() error { return os.RemoveAll(scratch) })
	if err := n.lock(scratch); err != nil {
		return err
	}
	dir := scratch
	if name != "" {
		dir, err = clientdir.LocalDir(name)
		if err != nil {
			return err
		}
		if err := n.lock(dir); err != nil {
			return fmt.Errorf("the job %q is in use by a program that is still running, or %s can't be written", name, dir)
		}
		n.IdentityFile = filepath.Join(dir, "client.json")
	}
	if err := n.startServer(ctx, dir, name == "", registry); err != nil {
		return err
	}
	forHost, hostErr := members.UsualInvite(dir, identity.Host)
	forClient, clientErr := members.UsualInvite(dir, identity.Client)
	if err := errors.Join(hostErr, clientErr); err != nil {
		return err
	}
	hostConfig := host.Config{
		Terms: host.Terms{
			Name:      "local",
			Slots:     slots,
			Runner:    sandbox.Auto,
			Disk:      limit.HostDisk,
			Memory:    limit.SlotMemory,
			MaxMemory: limit.MaxSlotMemory,
			Commands:  host.CommandsOn,
		},
		Dir:      dir,
		Invite:   forHost.Word(),
		Compiled: compiledDir(),
		Log:      slog.New(slog.DiscardHandler),
		Metrics:  registry,
		Trees:    filepath.Join(scratch, "trees"),
		// Few Go programs run commands.
		TrustsSandbox: true,
	}
	if config.ForCommands {
		n.adaptToCommands(ctx, &hostConfig, scratch)
	}
	h, err := host.New(ctx, hostConfig)
	if err != nil {
		return err
	}
	n.host = h
	n.undo = append(n.undo, func() error {
		h.TrimTrees(limit.HostDisk)
		return nil
	})
	n.run(ctx, h.Run)
	n.Invite = forClient.Word()
	n.Platform = h.Platform()
	n.Cores = 1
	if n.Platform == sandbox.Native.Platform() {
		n.Cores = slots
	}
	return nil
}

// lock claims a folder until the network is closed.
func (n *Network) lock(dir string) error {
	lock, err := clientdir.Lock(dir)
	if err != nil {
		return err
	}
	n.undo = append(n.undo, lock.Close)
	return nil
}

// run starts a member, and returns a channel that is closed when it ends.
func (n *Network) run(ctx context.Context, member func(context.Context) error) <-chan struct{} {
	ctx, stop := context.WithCancel(ctx)
	ended := make(chan struct{})
	var err error
	go func() {
		defer close(ended)
		err = member(ctx)
	}()
	n.undo = append(n.undo, func() error {
		stop()
		<-ended
		return err
	})
	return ended
}

func (n *Network) startServer(ctx context.Context, dir string, volatile bool, registry *metrics.Registry) error {
	ready := make(chan struct{})
	ended := n.run(ctx, func(ctx context.Context) error {
		return server.Run(ctx, server.Config{
			Dir: dir, Listen: "127.0.0.1:0", BNS: true, Log: slog.New(slog.DiscardHandler), Metrics: registry,
			// All members share one process, so silence means a busy machine and not a death.
			Broker: &broker.Config{MaxHosts: 1, Timeout: time.Hour, Grace: time.Hour, Keep: keepFor, Volatile: volatile, DataDisk: math.MaxInt64, ResourceMemory: limit.ResourceMemory},
			Ready:  func(server.Ready) error { close(ready); return nil },
		})
	})
	select {
	case <-ready:
		return nil
	case <-ended:
		return errors.New("its server stopped")
	}
}

// Close stops the host first, so that the broker saves what it hands back.
func (n *Network) Close() (err error) {
	for _, undo := range slices.Backward(n.undo) {
		err = errors.Join(err, undo())
	}
	return err
}

// sweep removes the folders of clients that were killed and, if a name is in use, of other names long unused.
func sweep(name string) {
	dirs, _ := filepath.Glob(filepath.Join(os.TempDir(), scratchPattern))
	for _, dir := range dirs {
		// A new folder may not have been locked yet.
		if info, err := os.Lstat(dir); err == nil && info.IsDir() && time.Since(info.ModTime()) > time.Minute {
			_ = clientdir.Remove(dir)
		}
	}
	if name == "" {
		return
	}
	jobs, _ := clientdir.LocalJobs()
	for _, job := range jobs {
		if job.Name != name && time.Since(job.Used) > keepFor {
			_ = clientdir.Remove(job.Dir)
		}
	}
}
