//go:build !javelin_guest

package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/javelin/javelin/bns"
	"github.com/javelin/javelin/internal/embedded"
	"github.com/javelin/javelin/internal/guestbuild"
	"github.com/javelin/javelin/internal/identity"
	"github.com/javelin/javelin/internal/limit"
	"github.com/javelin/javelin/internal/metrics"
	"github.com/javelin/javelin/internal/progress"
	"github.com/javelin/javelin/internal/wire"
)

const (
	// maxJobs run at once. More wait their turn.
	maxJobs = 64
	// farewellWithin is how long Close waits for the broker to hear that jobs are over.
	farewellWithin = 2 * time.Second
)

var errClosed = errors.New("the client is closed")

// connection is the network as a client program sees it.
type connection struct {
	display  *progress.Display
	embedded *embedded.Network // nil on a real network
	names    *bns.Client
	hello    *wire.Hello
	programs *programs
	places   chan struct{} // one for each running job

	life    context.Context
	end     context.CancelFunc
	workers sync.WaitGroup
	// open ends before life does, so that jobs can still be cancelled at the broker.
	open    context.Context
	shut    context.CancelFunc
	streams sync.WaitGroup
	closing sync.Once

	leaves, jobs prometheus.Counter

	mu      sync.Mutex
	session *session      // nil while disconnected
	changed chan struct{} // closed, and replaced, when session is
	grace   time.Duration
	summary summary
}

func serveIfSlot() {}

func connect(ctx context.Context, config Config) (network, error) {
	if config.Slots < 0 || config.Slots > limit.Slots {
		return nil, fmt.Errorf("-slots is %d; give 1 to %d, or leave it out for one slot a core", config.Slots, limit.Slots)
	}
	name, _ := os.Hostname() // only a label
	c := &connection{
		display: progress.New(os.Stderr), places: make(chan struct{}, maxJobs), changed: make(chan struct{}),
		hello: &wire.Hello{Name: name, Client: &wire.ClientHello{Run: rand.Text(), Program: programName()}},
	}
	c.life, c.end = context.WithCancel(context.WithoutCancel(ctx))
	c.open, c.shut = context.WithCancel(c.life)
	if err := c.start(ctx, config); err != nil {
		return nil, errors.Join(err, c.close())
	}
	return c, nil
}

func (c *connection) start(ctx context.Context, config Config) (err error) {
	registry := metrics.New()
	c.leaves = registry.Counter("client_leaves_total", "Leaves finished in this program's jobs.")
	c.jobs = registry.Counter("client_jobs_total", "Jobs started.")
	registry.Gauge("client_jobs_running", "Jobs running.", func() int { return len(c.places) })
	if config.Web != "" {
		page, err := registry.Listen(ctx, config.Web)
		if err != nil {
			return err
		}
		c.display.Note("metrics at %s", page.URL())
		c.workers.Go(func() { _ = page.Run(c.life) }) // metrics are no reason to end a job
	}

	enrolment := bns.Enrolment{Invite: cmp.Or(config.Invite, strings.TrimSpace(os.Getenv("JAVELIN_INVITE"))), Role: identity.Client}
	if enrolment.Invite != "" {
		enrolment.File = identityFile(enrolment.Invite)
	} else if enrolment.Invite, err = c.embed(ctx, config.Slots, registry); err != nil {
		return err
	}
	c.display.Status("joining the network")
	defer c.display.Status("")
	if c.names, err = bns.Enrol(ctx, enrolment); err != nil {
		return err
	}
	first, err := c.joinFirst(ctx)
	if err != nil {
		return err
	}
	c.programs = newPrograms(c.platforms(first.platforms))
	c.setSession(first)
	c.workers.Go(func() { c.stayConnected(first) })

	c.display.Status("building the program for the hosts")
	c.workers.Go(func() { c.programs.build(c.open, c.names.Member) })
	return c.programs.awaitFirst(ctx)
}

func (c *connection) embed(ctx context.Context, slots int, registry *metrics.Registry) (invite string, err error) {
	if c.embedded, err = embedded.Start(ctx, cmp.Or(slots, runtime.GOMAXPROCS(0)), registry); err != nil {
		return "", err
	}
	if runtime.GOOS == "linux" && !strings.HasPrefix(c.embedded.Platform, "linux/") {
		c.display.Note("using the slower wasm runner; `javelin host --runner native` says why")
	}
	return c.embedded.Invite, nil
}

// identityFile is empty where nothing can be stored. The client then enrols on each run.
func identityFile(word string) string {
	invite, inviteErr := identity.ParseInvite(word)
	config, configErr := os.UserConfigDir()
	dir := filepath.Join(config, "javelin", "clients")
	if inviteErr != nil || configErr != nil || os.MkdirAll(dir, 0o700) != nil {
		return ""
	}
	return filepath.Join(dir, invite.Digest()+".json")
}

// platforms orders the guests to build: first for the hosts that are there now.
func (c *connection) platforms(present []string) []string {
	if c.embedded != nil {
		return []string{c.embedded.Platform}
	}
	rank := func(platform string) int {
		if i := slices.Index(present, platform); i >= 0 {
			return i
		}
		return len(present)
	}
	all := guestbuild.Platforms()
	slices.SortStableFunc(all, func(a, b string) int { return rank(a) - rank(b) })
	return all
}

func (c *connection) close() (err error) {
	c.closing.Do(func() {
		// Under the lock, so that no stream starts once the wait has begun.
		c.mu.Lock()
		c.shut()
		c.mu.Unlock()
		impatience := time.AfterFunc(farewellWithin, c.end)
		c.streams.Wait()
		impatience.Stop()
		c.end()
		c.workers.Wait()
		if c.embedded != nil {
			err = c.embedded.Close()
		}
		c.display.Status("")
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.summary.jobs > 0 {
			c.display.Note("%s", c.summary)
		}
	})
	return err
}
