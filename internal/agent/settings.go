package agent

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/javelin/javelin/internal/limit"
	"github.com/javelin/javelin/internal/members"
	"github.com/javelin/javelin/internal/pledge"
	"github.com/javelin/javelin/internal/quantity"
	"github.com/javelin/javelin/internal/sandbox"
	"github.com/javelin/javelin/internal/statedir"
)

const (
	// A Go program doesn't start in much less than minMemory. Unless told to, the host lends fewer slots before it goes below fairMemory.
	minMemory, fairMemory = 128 << 20, 256 << 20
	// minDisk has room for a program and the chunks that travel at once.
	minDisk  = 128 << 20
	minShare = 5
)

// Settings are the volunteer's choices.
type Settings struct {
	lend      pledge.Terms
	memory    int64 // in all, unless percent is set
	percent   int
	hours     hours
	onBattery bool
	busyAt    int // percent; zero for never
}

// setting is a flag whose value is whatever its set accepted.
type setting struct {
	text, kind string
	set        func(string) error
}

func (s *setting) String() string { return s.text }
func (s *setting) Type() string   { return s.kind }

func (s *setting) Set(text string) error {
	err := s.set(strings.TrimSpace(text))
	if err == nil {
		s.text = strings.TrimSpace(text)
	}
	return err
}

// Flags returns the settings' flags, and gives s the defaults.
func (s *Settings) Flags() *pflag.FlagSet {
	flags := pflag.NewFlagSet("settings", pflag.ContinueOnError)
	add := func(name, kind, usual, usage string, set func(string) error) {
		_ = set(usual) // the defaults are valid
		flags.Var(&setting{usual, kind, set}, name, usage)
	}
	machine, _ := os.Hostname() // only a label
	flags.StringVar(&s.lend.Name, "name", machine, "the name that the network's members see")
	add("slots", "number", "all", "the cores to lend", s.setSlots)
	add("cpu", "percent", "100%", "the share of each of those cores", func(text string) (err error) {
		s.lend.Share, err = quantity.Percent(text, minShare)
		return err
	})
	add("priority", "level", "lowest", "lowest, or normal", func(text string) error {
		if s.lend.Lowest = strings.EqualFold(text, "lowest"); !s.lend.Lowest && !strings.EqualFold(text, "normal") {
			return errors.New("give lowest or normal")
		}
		return nil
	})
	add("memory", "size", "50%", "the most memory for all slots: a size, or a share of the machine's", s.setMemory)
	add("slot-memory", "size", "auto", "the memory for one slot; auto is an even part of --memory, up to 2GiB", func(text string) error {
		if s.lend.Memory = 0; strings.EqualFold(text, "auto") {
			return nil
		}
		return quantity.Size{Bytes: &s.lend.Memory, Least: minMemory, Most: limit.MaxSlotMemory}.Set(text)
	})
	add("disk", "size", quantity.Bytes(limit.HostDisk), "the most disk for cached programs and data", quantity.Size{Bytes: &s.lend.Disk, Least: minDisk, Most: limit.MaxDisk}.Set)
	add("hours", "times", "always", "when to work, in local time, such as 22:00-07:00", func(text string) (err error) {
		s.hours, err = parseHours(text)
		return err
	})
	flags.BoolVar(&s.onBattery, "on-battery", false, "work on battery power too; --on-battery=false takes that back")
	add("stop-when-busy", "percent", "never", "stop while other programs use this share of the machine, such as 25%", func(text string) (err error) {
		if s.busyAt = 0; !strings.EqualFold(text, "never") {
			s.busyAt, err = quantity.Percent(text, 1)
		}
		return err
	})
	add("allow", "names", "anyone", "the researchers to work for, by invite name or id, separated by commas", s.setAllow)
	add("runner", "kind", string(sandbox.Auto), "how guests are confined: auto, native or wasm", func(text string) error {
		s.lend.Runner = sandbox.Runner(strings.ToLower(text))
		return s.lend.Runner.Check()
	})
	flags.BoolVar(&s.lend.Route.OrDirect, "direct-if-proxy-down", false, "connect directly when the proxy in HTTPS_PROXY can't be reached")
	s.lend.Route.Proxy = true
	return flags
}

func (s *Settings) setSlots(text string) (err error) {
	if strings.EqualFold(text, "all") {
		s.lend.Slots = cores
	} else if s.lend.Slots, err = strconv.Atoi(text); err != nil || s.lend.Slots < 1 || s.lend.Slots > limit.Slots {
		return fmt.Errorf("give 1 to %d, such as 4, or all", limit.Slots)
	}
	return nil
}

// cores is read before the agent lowers GOMAXPROCS. That follows a container's limit.
var cores = min(runtime.GOMAXPROCS(0), limit.Slots)

func (s *Settings) setMemory(text string) (err error) {
	if s.percent = 0; strings.HasSuffix(text, "%") {
		s.percent, err = quantity.Percent(text, 1)
		return err
	}
	if err := (quantity.Size{Bytes: &s.memory, Least: minMemory, Most: limit.MaxSlotMemory}).Set(text); err != nil {
		return fmt.Errorf("%w, or a share such as 25%%", err)
	}
	return nil
}

var memberID = regexp.MustCompile(`^[0-9a-f]{32}$`)

func (s *Settings) setAllow(text string) error {
	if s.lend.Allow = nil; strings.EqualFold(text, "anyone") {
		return nil
	}
	s.lend.Allow = strings.Fields(strings.NewReplacer(",", " ", ";", " ").Replace(strings.ToLower(text)))
	bad := func(name string) bool { return members.CheckName(name) != nil && !memberID.MatchString(name) }
	if n := len(s.lend.Allow); n == 0 || n > limit.Allowed || slices.ContainsFunc(s.lend.Allow, bad) {
		return fmt.Errorf("give 1 to %d invite names or ids, such as smith-lab,ada, or anyone", limit.Allowed)
	}
	return nil
}

// Hours is that setting as it was understood.
func (s *Settings) Hours() string { return s.hours.String() }

// terms divides the memory, of a machine that has this much, among the slots.
func (s *Settings) terms(machine int64) (pledge.Terms, error) {
	t, all := s.lend, s.memory
	if s.percent > 0 {
		all = machine / 100 * int64(s.percent)
	}
	if t.Memory == 0 {
		t.Memory = min(max(all/int64(t.Slots), fairMemory), all, limit.SlotMemory) &^ (1<<20 - 1)
	}
	if t.Memory < minMemory || t.Memory > all {
		return t, fmt.Errorf("--memory comes to %s, too little for one slot of %s; raise it, as in --memory %dMiB", quantity.Bytes(all), quantity.Bytes(max(t.Memory, minMemory)), max(t.Memory, minMemory)>>20+1)
	}
	t.Slots = int(min(int64(t.Slots), all/t.Memory))
	return t, nil
}

const settingsVersion = 1

// settingsFile has only what the volunteer has chosen, as typed, so that the rest follows the machine.
type settingsFile struct {
	Version  int               `json:"version"`
	Settings map[string]string `json:"settings"`
}

func settingsPath(dir string) string { return filepath.Join(dir, "settings.json") }

// Load returns the settings in dir, and their flags, after the changes. An empty change restores a default.
func Load(dir string, changes map[string]string) (*Settings, *pflag.FlagSet, error) {
	file, err := statedir.Read[settingsFile](settingsPath(dir), settingsVersion)
	if _, unopened := errors.AsType[*fs.PathError](err); err != nil && (!unopened || errors.Is(err, fs.ErrPermission)) {
		return nil, nil, err
	}
	chosen := map[string]string{}
	for name, value := range file.Settings {
		chosen[strings.ToLower(name)] = value
	}
	maps.Copy(chosen, changes)
	s := &Settings{}
	flags := s.Flags()
	for _, name := range slices.Sorted(maps.Keys(chosen)) {
		if chosen[name] == "" {
			continue
		}
		if err := flags.Set(name, chosen[name]); err != nil {
			return nil, nil, fmt.Errorf("%s: %w; mend it there, or with `javelin host set --default %s`", settingsPath(dir), err, name)
		}
	}
	return s, flags, nil
}

// Change stores changes to the settings in dir, if they fit a machine with that much memory.
func Change(ctx context.Context, dir string, changes map[string]string, memory int64) error {
	return statedir.WithLock(ctx, settingsPath(dir), func() error {
		s, flags, err := Load(dir, changes)
		if err == nil {
			_, err = s.terms(memory)
		}
		if err == nil && s.lend.Runner == sandbox.Native {
			_, _, err = sandbox.Choose(ctx, sandbox.Native)
		}
		if err != nil || len(changes) == 0 {
			return err
		}
		file := settingsFile{settingsVersion, map[string]string{}}
		flags.Visit(func(f *pflag.Flag) { file.Settings[f.Name] = f.Value.String() })
		return statedir.Write(settingsPath(dir), file)
	})
}
