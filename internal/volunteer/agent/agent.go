// Package agent runs a host on the volunteer's terms: it keeps the settings, decides when
// the host may work, and answers the commands that pause it or ask how it is doing.
package agent

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"path/filepath"
	"time"

	"github.com/javelin/javelin/host"
	"github.com/javelin/javelin/internal/protocol/membership"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/slot/sandbox"
	"github.com/javelin/javelin/internal/storage/statedir"
)

const (
	// lookEvery is how often the agent looks at the clock, the battery and the load.
	lookEvery = 5 * time.Second
	// saveEvery is how often it stores what the host has contributed.
	saveEvery = time.Minute
)

// lender is the part of a host.Host that the agent uses.
type lender interface {
	Run(ctx context.Context) error
	Adjust(ctx context.Context, terms host.Terms) error
	Pause(ctx context.Context, cause wire.Pause, keep bool)
	Resume()
	Drain() <-chan struct{}
	SlotsCPU() time.Duration
	Status() host.Status
}

const stateVersion = 1

// state is what the agent keeps on disk between runs.
type state struct {
	Version int  `json:"version"`
	Paused  bool `json:"paused"`
	// Contributed is by researcher.
	Contributed host.Contributions `json:"contributed"`
	// Network is what the host last heard of it, for a status with no broker.
	Network membership.Face `json:"network,omitzero"`
}

func statePath(dir string) string { return filepath.Join(dir, "agent.json") }

func readState(dir string) (state, error) {
	s, err := statedir.Read[state](statePath(dir), stateVersion)
	s.Version = stateVersion
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return s, err
}

// agent belongs to the goroutine of its loop.
type agent struct {
	dir     string
	log     *slog.Logger
	host    lender
	sensors sensors
	memory  int64 // the machine's, in bytes
	speed   int   // of its cores

	settings *Settings
	terms    host.Terms
	earlier  state             // the stored state when the agent started, with Paused and Network kept up to date
	keeps    bool              // whether the volunteer's own pause keeps the long leaves
	saved    host.Contribution // the host's total when the state was last stored
	gate     gate
	reason   string   // why the host must not work
	blind    []string // a warning for each thing that can't be sensed
	cramped  string   // why it lends fewer slots than the volunteer chose, if the system's limits are the cause
	unsaved  error    // why the state isn't stored, until a later try succeeds

	stop    context.CancelFunc // nil unless the host runs, paused or not
	ended   chan error         // gets the result of the host's run
	drained <-chan struct{}    // nil unless the host is draining
}

// Run lends this machine, by the settings in config.Dir, until ctx ends or the host has been drained.
// adjusted hears of the terms, at the start and after each change.
func Run(ctx context.Context, config host.Config, changes map[string]string, adjusted func(host.Terms)) (err error) {
	a := &agent{dir: config.Dir, log: config.Log, sensors: &machine{}, ended: make(chan error, 1)}
	lock, err := statedir.Lock(config.Dir, "host")
	if err != nil {
		return err
	}
	defer lock.Close()
	a.memory, err = Memory()
	if err != nil {
		return err
	}
	a.speed = measureSpeed()
	if err := Change(ctx, a.dir, changes, a.memory); err != nil {
		return err
	}
	if err := a.load(); err != nil {
		return err
	}
	a.earlier, err = readState(a.dir)
	if err != nil {
		return err
	}
	config.Terms = a.terms
	adjusted(a.terms)
	requests, err := listen(ctx, a.dir)
	if err != nil {
		return err
	}
	defer requests.close()
	a.host, err = a.enrol(ctx, config, requests.in)
	if a.host == nil {
		return err
	}
	return a.loop(ctx, requests.in, adjusted)
}

// enrol answers requests while it waits for the name service. It returns no host if a request ends the agent.
func (a *agent) enrol(ctx context.Context, config host.Config, requests <-chan request) (lender, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var h *host.Host
	done := make(chan error)
	go func() {
		var err error
		h, err = host.New(ctx, config)
		done <- err
	}()
	ending := false
	for {
		select {
		case err := <-done:
			if ending {
				return nil, nil
			}
			if err != nil {
				return nil, err
			}
			if a.terms.Equal(config.Terms) {
				return h, nil
			}
			return h, h.Adjust(ctx, a.terms)
		case r := <-requests:
			if r.command == Drain || r.command == Stop {
				ending = true
				cancel()
			}
			err := a.note(r.command)
			r.reply <- a.status(host.Status{Trouble: "it can't enrol yet; its log says why"}, err)
		}
	}
}

// load reads the settings. After an error, the earlier ones stand.
func (a *agent) load() error {
	settings, _, err := Load(a.dir, nil)
	if err != nil {
		return err
	}
	terms, err := settings.terms(a.memory)
	if err != nil {
		return err
	}
	terms.Speed = a.speed
	terms.Slots, a.cramped = sandbox.SlotsThatFit(terms.Slots)
	if a.cramped != "" {
		a.log.Warn(a.cramped)
	}
	if a.settings != nil && a.settings.busyAt != settings.busyAt {
		a.gate = gate{}
	}
	a.settings = settings
	a.terms = terms
	return nil
}

// note takes in what a command changes.
func (a *agent) note(c Command) error {
	if c == Resume && a.drained != nil {
		return errors.New("it is draining, which can't be taken back; start `javelin host` again when it has stopped")
	}
	switch c {
	case Pause, PauseKeeping, Resume:
		a.earlier.Paused = c != Resume
		a.keeps = c == PauseKeeping
		a.save()
		return nil
	case Reload:
		return a.load()
	default:
		return nil
	}
}

func (a *agent) loop(ctx context.Context, requests <-chan request, adjusted func(host.Terms)) (err error) {
	look := time.NewTicker(lookEvery)
	defer look.Stop()
	save := time.NewTicker(saveEvery)
	defer save.Stop()
	defer func() {
		err = errors.Join(err, a.halt())
		a.saveNews()
	}()
	a.look(ctx)
	a.start(ctx)
	for err == nil {
		select {
		case <-ctx.Done():
			return nil
		case <-a.drained:
			a.log.Info("drained")
			return nil
		case err := <-a.ended:
			a.stop = nil
			return err
		case <-look.C:
			a.look(ctx)
		case <-save.C:
			a.saveNews()
		case r := <-requests:
			err = a.answer(ctx, r, adjusted)
			if r.command == Stop {
				return err
			}
		}
	}
	return err
}

// answer carries out a request and replies to it. An error ends the agent, which a refused command doesn't.
func (a *agent) answer(ctx context.Context, r request, adjusted func(host.Terms)) (err error) {
	was := a.terms
	refusal := a.note(r.command)
	if !a.terms.Equal(was) && a.drained == nil {
		adjusted(a.terms)
		err = a.host.Adjust(ctx, a.terms)
	}
	if r.command == Drain && a.drained == nil {
		a.drained = a.host.Drain()
	}
	if r.command != Ask && err == nil {
		a.look(ctx)
	}
	r.reply <- a.status(a.host.Status(), errors.Join(refusal, err))
	return err
}

// look pauses or resumes the host, as the machine's state demands.
func (a *agent) look(ctx context.Context) {
	was := a.reason
	var cause wire.Pause
	cause, a.reason = a.gate.look(a.settings, a.earlier.Paused, a.sense())
	if cause == "" {
		a.host.Resume()
		return
	}
	if a.reason != was {
		a.log.Info("not working", "cause", a.reason)
	}
	keep := a.terms.Freezes
	if cause == wire.PausedByHand {
		keep = a.keeps
	}
	a.host.Pause(ctx, cause, keep)
}

func (a *agent) start(ctx context.Context) {
	ctx, a.stop = context.WithCancel(ctx)
	go func() { a.ended <- a.host.Run(ctx) }()
}

func (a *agent) sense() (r reading) {
	var err error
	r.now = time.Now()
	a.blind = nil
	if !a.settings.onBattery {
		r.onBattery, err = a.sensors.onBattery()
		if err != nil {
			a.blind = append(a.blind, "can't tell whether the machine is on battery, so it works as if on mains: "+err.Error())
		}
	}
	if a.settings.busyAt > 0 {
		r.load, err = a.sensors.load(a.host.SlotsCPU())
		if err != nil {
			a.blind = append(a.blind, "can't tell whether the machine is busy, so it works as if idle: "+err.Error())
		}
	}
	return r
}

// halt has the host hand back its work, and waits for that.
func (a *agent) halt() error {
	if a.stop == nil {
		return nil
	}
	a.stop()
	a.stop = nil
	return <-a.ended
}

// save stores the state. A failure stops nothing: the volunteer is warned, and saveNews tries again.
func (a *agent) save() {
	now := a.earlier
	if a.host != nil {
		status := a.host.Status()
		if hasHeardOfNetwork(status) {
			a.earlier.Network = status.Network
			now.Network = status.Network
		}
		now.Contributed = now.Contributed.With(status.Contributed)
		a.saved = status.Contributed.Total()
	}
	a.unsaved = statedir.Write(statePath(a.dir), now)
	if a.unsaved != nil {
		a.log.Warn("can't store the agent's state", "cause", a.unsaved)
	}
}

// saveNews saves only if the stored state is behind.
func (a *agent) saveNews() {
	status := a.host.Status()
	if a.unsaved != nil || status.Contributed.Total() != a.saved || status.Network != a.earlier.Network && hasHeardOfNetwork(status) {
		a.save()
	}
}

func hasHeardOfNetwork(status host.Status) bool {
	return status.Broker != "" || status.Network != (membership.Face{})
}
