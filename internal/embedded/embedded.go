// Package embedded runs a whole network inside a client that has no invite: the
// same BNS, broker, host and sandbox, on loopback, for as long as the client runs.
package embedded

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/javelin/javelin/bns"
	"github.com/javelin/javelin/broker"
	"github.com/javelin/javelin/host"
	"github.com/javelin/javelin/internal/identity"
	"github.com/javelin/javelin/internal/limit"
	"github.com/javelin/javelin/internal/metrics"
	"github.com/javelin/javelin/internal/sandbox"
	"github.com/javelin/javelin/internal/server"
	"github.com/javelin/javelin/internal/statedir"
)

const dirPattern = "javelin-embedded-*"

// Network is a running embedded network.
type Network struct {
	Invite   string // for a client
	Platform string // of its host

	dir     string
	lock    io.Closer
	stop    context.CancelFunc
	members *errgroup.Group
}

// Start returns once a client can join. The caller must Close the network.
func Start(ctx context.Context, slots int, registry *metrics.Registry) (n *Network, err error) {
	sweep()
	n = &Network{}
	if n.dir, err = os.MkdirTemp("", dirPattern); err != nil {
		return nil, err
	}
	if n.lock, err = statedir.Lock(n.dir, "network"); err != nil {
		return nil, errors.Join(err, os.RemoveAll(n.dir))
	}
	// It outlasts ctx, so that a cancelled job can still be wound up on it.
	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	n.stop = stop
	n.members, life = errgroup.WithContext(life)
	if err := n.startMembers(life, slots, registry); err != nil {
		return nil, fmt.Errorf("starting the embedded network: %w", errors.Join(n.Close(), err))
	}
	return n, nil
}

func (n *Network) startMembers(ctx context.Context, slots int, registry *metrics.Registry) error {
	quiet := slog.New(slog.DiscardHandler)
	ready := make(chan struct{})
	n.members.Go(func() error {
		return server.Run(ctx, server.Config{
			Dir: n.dir, Listen: "127.0.0.1:0", BNS: true, Log: quiet, Metrics: registry,
			// All members share one process, so silence means a busy machine and not a death.
			Broker: &broker.Config{MaxHosts: 1, Timeout: time.Hour, Grace: time.Hour},
			Ready:  func(server.Ready) { close(ready) },
		})
	})
	select {
	case <-ready:
	case <-ctx.Done():
		return errors.New("its server stopped")
	}
	forHost, hostErr := bns.Invite(n.dir, identity.Host)
	forClient, clientErr := bns.Invite(n.dir, identity.Client)
	if err := errors.Join(hostErr, clientErr); err != nil {
		return err
	}
	h, err := host.New(ctx, host.Config{
		Dir: n.dir, Invite: forHost.Word(), Name: "local", Slots: slots,
		Runner: sandbox.Auto, Memory: limit.SlotMemory, Log: quiet, Metrics: registry,
	})
	if err != nil {
		return err
	}
	n.members.Go(func() error {
		defer h.Close()
		return h.Run(ctx)
	})
	n.Invite, n.Platform = forClient.Word(), h.Platform()
	return nil
}

// Close stops the network and removes its files.
func (n *Network) Close() error {
	n.stop()
	return errors.Join(n.members.Wait(), n.lock.Close(), os.RemoveAll(n.dir))
}

// sweep removes the folders of clients that were killed.
func sweep() {
	dirs, _ := filepath.Glob(filepath.Join(os.TempDir(), dirPattern))
	for _, dir := range dirs {
		// A new folder may not have been locked yet.
		if info, err := os.Lstat(dir); err != nil || !info.IsDir() || time.Since(info.ModTime()) < time.Minute {
			continue
		}
		if lock, err := statedir.Lock(dir, "network"); err == nil {
			_ = lock.Close()
			_ = os.RemoveAll(dir)
		}
	}
}
