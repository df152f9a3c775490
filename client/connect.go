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
	"github.com/javelin/javelin/internal/researcher/taskpool"
	"github.com/javelin/javelin/internal/slot/guestbuild"
	"github.com/javelin/javelin/internal/slot/sandbox"
	"github.com/javelin/javelin/internal/storage/chunk"
	"github.com/javelin/javelin/internal/transport/identity"
	"github.com/javelin/javelin/internal/ui/metrics"
	"github.com/javelin/javelin/internal/ui/pages"
	"github.com/javelin/javelin/internal/ui/progress"
)

const (
	// maxJobs is how many Run and Map jobs run at once. More of them wait.
	maxJobs = 64
	// maxEach is how many Each loops, streams and pools are open at once. More of them are refused.
	maxEach = 128
	// recentChunks is how many chunks of data a client keeps after reading them.
	recentChunks = 16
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
	profiles     profiles
	uploads      chunkUploads
	main         *connection

	// tally guards the fields below.
	tally   sync.Mutex
	summary summary
	// ordinals counts the jobs that have started under each name.
	ordinals map[string]int
	// kept holds, by name, the further connections that stay open because their brokers may have outputs.
	kept    map[string]*connection
	shelves map[shelfKey]*shelf
	// hostsUsed has the IDs of the hosts that jobs have named.
	hostsUsed map[string]bool
	reported  []pages.ReportedJob
	packed    packedPrograms
	// lastNote is the last text given to noteOnce, and waitReason the last reason shown for a job's waiting.
	lastNote, waitReason string
}

// connection is the network as a client program sees it, for unnamed jobs or those of one name.
type connection struct {
	*shared
	// isMain marks the connection that Open made, which owns shared.
	isMain   bool
	config   Config
	wish     *taskpool.Wish    // nil unless the client is `javelin run`
	embedded *embedded.Network // nil on a real network
	account  clientdir.Account
	names    *bns.Client
	hello    *wire.Hello

	// Each running job holds one element of places or, if it is an Each, of eachPlaces.
	places, eachPlaces chan struct{}
	// hasOutputs says that the broker may have data that pieces uploaded.
	hasOutputs atomic.Bool
	// immovable counts the jobs that must wait for their home.
	immovable atomic.Int32

	// life ends the workers and the session.
	life    context.Context
	end     context.CancelFunc
	workers sync.WaitGroup
	// open ends the jobs. It ends before life does, so that they can still be cancelled at the broker.
	open    context.Context
	shut    context.CancelCauseFunc
	streams sync.WaitGroup
	closing sync.Once

	// mu guards the fields below.
	mu      sync.Mutex
	session *session // nil while disconnected
	// changed is closed and replaced whenever session changes.
	changed chan struct{}
	// grace is how long the last broker keeps an unnamed job whose client is away.
	grace time.Duration
	// features are the last broker's.
	features wire.Features
	// guestsAt has, by platform, the last broker that has confirmed the guest.
	guestsAt map[string]string
	// noted is the home of the named jobs, as it stands on this machine's disk.
	noted clientdir.Home
}

func serveIfSlot() {}

func connect(ctx context.Context, config Config) (network, error) {
	if config.Slots < 0 || config.Slots > limit.Slots {
		return nil, fmt.Errorf("-slots is %d; give 1 to %d, or leave it out for one slot a core",
			config.Slots, limit.Slots)
	}
	if err := checkWritable("-report", config.Report, "report.html"); err != nil {
		return nil, err
	}
	if err := checkWritable("-profile", config.Profile, "cpu.pprof"); err != nil {
		return nil, err
	}
	if wish := taskpool.WishOf(ctx); wish == nil || !wish.Local {
		config.Invite = cmp.Or(config.Invite, strings.TrimSpace(os.Getenv("JAVELIN_INVITE")))
	}
	return open(ctx, config, nil)
}

// open makes a connection. With no common part, it is the main one.
func open(ctx context.Context, config Config, common *shared) (*connection, error) {
	if config.Job != "" {
		if err := clientdir.CheckName(config.Job); err != nil {
			return nil, err
		}
	}
	name, _ := os.Hostname() // only a label
	run := &wire.ClientHello{Run: rand.Text(), Program: programName(), Job: config.Job}
	c := &connection{
		shared:     common,
		isMain:     common == nil,
		config:     config,
		hello:      &wire.Hello{Name: name, Client: run},
		places:     make(chan struct{}, maxJobs),
		eachPlaces: make(chan struct{}, maxEach),
		changed:    make(chan struct{}),
		guestsAt:   map[string]string{},
	}
	c.wish = taskpool.WishOf(ctx)
	if c.wish != nil {
		run.Program = c.wish.Program
	}
	c.life, c.end = context.WithCancel(context.WithoutCancel(ctx))
	c.open, c.shut = context.WithCancelCause(c.life)
	if err := c.start(ctx); err != nil {
		return nil, errors.Join(err, c.close())
	}
	return c, nil
}

func newShared(main *connection) *shared {
	return &shared{
		display:   progress.New(os.Stderr),
		main:      main,
		recent:    chunk.Recent{Most: recentChunks},
		ordinals:  map[string]int{},
		kept:      map[string]*connection{},
		shelves:   map[shelfKey]*shelf{},
		hostsUsed: map[string]bool{},
	}
}

// start returns once the client has a broker, and the guest for most of its hosts.
func (c *connection) start(ctx context.Context) error {
	registry := metrics.New()
	if c.isMain {
		c.shared = newShared(c)
		if err := c.serveMetrics(ctx, registry); err != nil {
			return err
		}
	}
	c.display.Status("joining the network")
	defer c.display.Status("")
	if err := c.enrol(ctx, registry); err != nil {
		return err
	}
	s, err := c.joinFirst(ctx)
	if err != nil {
		return err
	}
	c.setSession(s)
	c.workers.Go(func() { c.stayConnected(s) })
	if c.wish != nil {
		return nil // its guest is a plan, which comes with its job
	}
	if c.isMain {
		c.display.Status("building the program for the hosts")
		c.programs = newPrograms(c.platforms(s.platforms))
		warn := func(warning string) { c.display.Note("%s", warning) }
		c.workers.Go(func() { c.programs.build(c.life, warn) })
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
	if err != nil {
		return err
	}
	c.display.Note("metrics at %s", page.URL())
	c.workers.Go(func() { _ = page.Run(c.life) }) // metrics are no reason to end a job
	return nil
}

// enrol makes the client a member of the invite's network or, with no invite, of a new embedded one.
func (c *connection) enrol(ctx context.Context, registry *metrics.Registry) (err error) {
	enrolment := bns.Enrolment{Role: identity.Client, Name: c.hello.Name}
	enrolment.Route.Proxy = true
	if c.config.Invite != "" {
		if err := c.openAccount(); err != nil {
			return err
		}
		enrolment.Invite = c.config.Invite
		enrolment.File = c.account.IdentityFile()
	} else {
		if err := c.startEmbedded(ctx, registry); err != nil {
			return err
		}
		enrolment.Invite = c.embedded.Invite
		enrolment.File = c.embedded.IdentityFile
	}
	c.names, err = bns.Enrol(ctx, enrolment)
	return err
}

// openAccount reads what earlier runs have stored for the invite.
func (c *connection) openAccount() (err error) {
	name := c.config.Job
	c.account, err = clientdir.Open(c.config.Invite)
	if name == "" {
		return nil // an unnamed job needs nothing stored
	}
	if err != nil {
		return err
	}
	c.noted, err = c.account.Home(name)
	if err != nil {
		return err
	}
	if c.noted.Address == "" && slices.Contains(c.account.Elsewhere(), name) {
		c.display.Note("the job %q starts anew: the earlier one of that name is reached only "+
			"with the invite that started it, even if that has been rotated", name)
	}
	return nil
}

func (c *connection) startEmbedded(ctx context.Context, registry *metrics.Registry) (err error) {
	slots, cramped := sandbox.SlotsThatFit(cmp.Or(c.config.Slots, runtime.GOMAXPROCS(0)))
	if cramped != "" {
		c.display.Note("%s", cramped)
	}
	c.embedded, err = embedded.Start(ctx, embedded.Config{Name: c.config.Job, Slots: slots, ForCommands: c.wish != nil}, registry)
	if err != nil {
		return err
	}
	if c.isMain && c.wish == nil && runtime.GOOS == "linux" && !strings.HasPrefix(c.embedded.Platform, "linux/") {
		c.display.Note("using the slower wasm runner; `javelin host --runner native` says why")
	}
	return nil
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

// close does its work, and can fail, only the first time.
func (c *connection) close() (err error) {
	c.closing.Do(func() {
		err = c.disconnect()
		if c.isMain {
			err = errors.Join(err, c.closeShared())
		}
		c.display.Status("")
	})
	return err
}

// disconnect ends the jobs, gives the broker a moment to hear of that, and stops everything else.
func (c *connection) disconnect() error {
	// Under the lock, so that no stream starts once the wait has begun.
	c.mu.Lock()
	c.shut(errClosed)
	c.mu.Unlock()

	deadline := time.AfterFunc(farewellWithin, c.end)
	c.streams.Wait()
	c.releaseOutputs()
	deadline.Stop()
	c.end()
	c.workers.Wait()
	if c.embedded == nil {
		return nil
	}
	return c.embedded.Close()
}

// releaseOutputs spares the broker from keeping the pieces' outputs in case this program was only cut off.
func (c *connection) releaseOutputs() {
	c.mu.Lock()
	s := c.session
	c.mu.Unlock()
	if s != nil && c.hasOutputs.Load() {
		_ = s.chunks.ReleaseAll(c.life) // if not, they go when the broker's grace is over
	}
}

// closeShared closes the further connections, prints the summary, and saves the report and the profile.
func (c *connection) closeShared() (err error) {
	for _, apart := range c.keepers()[1:] {
		err = errors.Join(err, apart.close())
	}
	c.inputs.Close()
	err = errors.Join(err, c.closeShelves())
	c.display.Status("")

	c.tally.Lock()
	defer c.tally.Unlock()
	if c.summary.jobs == 0 || c.wish != nil && c.wish.Leaves {
		return err
	}
	c.display.Note("%s", c.summary)
	return errors.Join(err, c.saveReport(c.config.Report), c.saveProfile(c.config.Profile))
}
