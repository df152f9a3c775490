//go:build !javelin_guest

package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/javelin/javelin/bns"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/researcher/clientdir"
	"github.com/javelin/javelin/internal/researcher/embedded"
	"github.com/javelin/javelin/internal/researcher/inputs"
	"github.com/javelin/javelin/internal/slot/guestbuild"
	"github.com/javelin/javelin/internal/storage/chunk"
	"github.com/javelin/javelin/internal/transport/identity"
	"github.com/javelin/javelin/internal/ui/metrics"
	"github.com/javelin/javelin/internal/ui/pages"
	"github.com/javelin/javelin/internal/ui/progress"
)

const (
	// This many Run and Map jobs run at once, and more wait. More Each jobs are refused.
	maxJobs, maxEach = 64, 128
	// farewellWithin is how long Close waits for the broker to hear that jobs are over.
	farewellWithin = 2 * time.Second
)

var errClosed = errors.New("the client is closed")

// shared is what all of a Client's connections have in common.
type shared struct {
	display      *progress.Display
	programs     *programs
	leaves, jobs prometheus.Counter
	inputs       inputs.Inputs
	recent       chunk.Recent
	main         *connection

	tally    sync.Mutex
	summary  summary
	ordinals map[string]int         // jobs started, by name
	kept     map[string]*connection // by name, those whose brokers may have outputs
	reported []pages.ReportedJob
	lastNote string
	told     string // the last reason given for waiting
}

// connection is the network as a client program sees it, for unnamed jobs or those of one name.
type connection struct {
	*shared
	first    bool // it owns shared
	config   Config
	embedded *embedded.Network // nil on a real network
	account  clientdir.Account
	names    *bns.Client
	hello    *wire.Hello

	places, eachPlaces chan struct{} // one for each running job
	hasOutputs         atomic.Bool
	immovable          atomic.Int32 // jobs that must wait for their home

	life    context.Context
	end     context.CancelFunc
	workers sync.WaitGroup
	// open ends before life does, so that jobs can still be cancelled at the broker.
	open    context.Context
	shut    context.CancelCauseFunc
	streams sync.WaitGroup
	closing sync.Once

	mu      sync.Mutex
	session *session      // nil while disconnected
	changed chan struct{} // closed, and replaced, when session is
	grace   time.Duration
	noted   string // the home of its named jobs
}

func serveIfSlot() {}

func connect(ctx context.Context, config Config) (network, error) {
	if config.Slots < 0 || config.Slots > limit.Slots {
		return nil, fmt.Errorf("-slots is %d; give 1 to %d, or leave it out for one slot a core", config.Slots, limit.Slots)
	}
	if err := checkReport(config.Report); err != nil {
		return nil, err
	}
	config.Invite = cmp.Or(config.Invite, strings.TrimSpace(os.Getenv("JAVELIN_INVITE")))
	return open(ctx, config, nil)
}

func open(ctx context.Context, config Config, common *shared) (*connection, error) {
	if err := clientdir.CheckName(config.Job); err != nil && config.Job != "" {
		return nil, err
	}
	name, _ := os.Hostname() // only a label
	c := &connection{
		shared: common, first: common == nil, config: config,
		places: make(chan struct{}, maxJobs), eachPlaces: make(chan struct{}, maxEach), changed: make(chan struct{}),
		hello: &wire.Hello{Name: name, Client: &wire.ClientHello{Run: rand.Text(), Program: programName(), Job: config.Job}},
	}
	c.life, c.end = context.WithCancel(context.WithoutCancel(ctx))
	c.open, c.shut = context.WithCancelCause(c.life)
	if err := c.start(ctx); err != nil {
		return nil, errors.Join(err, c.close())
	}
	return c, nil
}

func (c *connection) start(ctx context.Context) (err error) {
	registry := metrics.New()
	if c.first {
		c.shared = &shared{display: progress.New(os.Stderr), main: c, recent: chunk.Recent{Most: 16}, ordinals: map[string]int{}, kept: map[string]*connection{}}
		if err := c.serveMetrics(ctx, registry); err != nil {
			return err
		}
	}
	c.display.Status("joining the network")
	defer c.display.Status("")
	enrolment, err := c.findNetwork(ctx, registry)
	if err == nil {
		c.names, err = bns.Enrol(ctx, enrolment)
	}
	if err != nil {
		return err
	}
	s, err := c.joinFirst(ctx)
	if err != nil {
		return err
	}
	c.setSession(s)
	c.workers.Go(func() { c.stayConnected(s) })
	if c.first {
		c.display.Status("building the program for the hosts")
		c.programs = newPrograms(c.platforms(s.platforms))
		c.workers.Go(func() { c.programs.build(c.open, func(warning string) { c.display.Note("%s", warning) }) })
	}
	return c.programs.byPlatform[c.programs.order[0]].await(ctx)
}

func (c *connection) serveMetrics(ctx context.Context, registry *metrics.Registry) error {
	c.leaves = registry.Counter("client_leaves_total", "Leaves finished in this program's jobs.")
	c.jobs = registry.Counter("client_jobs_total", "Jobs started.")
	registry.Gauge("client_jobs_running", "Jobs running.", func() int { return len(c.places) + len(c.eachPlaces) })
	if c.config.Web == "" {
		return nil
	}
	page, err := registry.Listen(ctx, c.config.Web)
	if err == nil {
		c.display.Note("metrics at %s", page.URL())
		c.workers.Go(func() { _ = page.Run(c.life) }) // metrics are no reason to end a job
	}
	return err
}

func (c *connection) findNetwork(ctx context.Context, registry *metrics.Registry) (e bns.Enrolment, err error) {
	e.Role, e.Invite, e.Name, e.Route.Proxy = identity.Client, c.config.Invite, c.hello.Name, true
	if e.Invite != "" {
		// An unnamed job needs nothing stored.
		if c.account, err = clientdir.Open(e.Invite); c.config.Job == "" {
			err = nil
		} else if err == nil {
			c.noted, err = c.account.Home(c.config.Job)
		}
		if c.config.Job != "" && c.noted == "" && slices.Contains(c.account.Elsewhere(), c.config.Job) {
			c.display.Note("the job %q starts anew: the earlier one of that name is reached only with the invite that started it, even if that has been rotated", c.config.Job)
		}
		e.File = c.account.IdentityFile()
		return e, err
	}
	if c.embedded, err = embedded.Start(ctx, c.config.Job, cmp.Or(c.config.Slots, runtime.GOMAXPROCS(0)), registry); err != nil {
		return e, err
	}
	if c.first && runtime.GOOS == "linux" && !strings.HasPrefix(c.embedded.Platform, "linux/") {
		c.display.Note("using the slower wasm runner; `javelin host --runner native` says why")
	}
	e.Invite, e.File = c.embedded.Invite, c.embedded.IdentityFile
	return e, nil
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
		c.shut(errClosed)
		c.mu.Unlock()
		impatience := time.AfterFunc(farewellWithin, c.end)
		c.streams.Wait()
		impatience.Stop()
		c.end()
		c.workers.Wait()
		if c.embedded != nil {
			err = c.embedded.Close()
		}
		if c.first {
			for _, apart := range c.keepers()[1:] {
				err = errors.Join(err, apart.close())
			}
			c.inputs.Close()
		}
		c.display.Status("")
		c.tally.Lock()
		defer c.tally.Unlock()
		if c.first && c.summary.jobs > 0 {
			c.display.Note("%s", c.summary)
			err = errors.Join(err, c.saveReport(c.config.Report))
		}
	})
	return err
}
