package agent

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/javelin/javelin/host"
	"github.com/javelin/javelin/internal/cluster/members"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/slot/sandbox"
	"github.com/javelin/javelin/internal/transport/peer"
	"github.com/javelin/javelin/internal/ui/quantity"
)

const (
	// A Go program doesn't start in much less than minMemory.
	minMemory = 128 << 20
	// Unless told otherwise, the host lends fewer slots before it gives one less than fairMemory.
	fairMemory = 256 << 20
	// minDisk has room for a program and the chunks that travel at once.
	minDisk  = 128 << 20
	minShare = 5
)

// Settings are the volunteer's choices.
type Settings struct {
	lend      host.Terms
	memory    int64 // for all slots together, unless percent is set
	percent   int   // of the machine's memory, for all slots together
	hours     hours
	onBattery bool
	busyAt    int // the percent of the machine that other programs must use to stop the work, or zero for never
	// usualCommands, unless empty, replaces the default of that setting.
	usualCommands host.Commands
}

// setting is a flag whose value is whatever its set accepted.
type setting struct {
	text, kind string
	set        func(string) error
	given      bool
}

// listKind is that of a setting whose flag can be repeated.
const listKind = "names"

func (s *setting) String() string { return s.text }
func (s *setting) Type() string   { return s.kind }

func (s *setting) Set(text string) error {
	text = strings.TrimSpace(text)
	if s.given && s.kind == listKind {
		text = s.text + "," + text
	}
	if err := s.set(text); err != nil {
		return err
	}
	s.text = text
	s.given = true
	return nil
}

// Flags returns the settings' flags, and gives s the defaults.
func (s *Settings) Flags() *pflag.FlagSet {
	flags := pflag.NewFlagSet("settings", pflag.ContinueOnError)
	add := func(name, kind, usual, usage string, set func(string) error) {
		_ = set(usual) // the defaults are valid
		flags.Var(&setting{text: usual, kind: kind, set: set}, name, usage)
	}
	machine, _ := os.Hostname() // only a label
	flags.StringVar(&s.lend.Name, "name", machine, "the name that the network's members see")
	add("slots", "number", "all", "the cores to lend", s.setSlots)
	add("cpu", "percent", "100%", "the share of each of those cores", func(text string) (err error) {
		s.lend.Share, err = quantity.Percent(text, minShare)
		return err
	})
	add("priority", "level", "lowest", "lowest, or normal", func(text string) error {
		s.lend.Lowest = strings.EqualFold(text, "lowest")
		if !s.lend.Lowest && !strings.EqualFold(text, "normal") {
			return errors.New("give lowest or normal")
		}
		return nil
	})
	add("memory", "size", "50%", "the most memory for all slots: a size, or a share of the machine's", s.setMemory)
	add("slot-memory", "size", "auto", "the memory for one slot; auto is an even part of --memory, up to 2GiB", func(text string) error {
		s.lend.Memory = 0
		if strings.EqualFold(text, "auto") {
			return nil
		}
		return quantity.Size{Bytes: &s.lend.Memory, Least: minMemory, Most: limit.MaxSlotMemory}.Set(text)
	})
	disk := quantity.Size{Bytes: &s.lend.Disk, Least: minDisk, Most: limit.MaxDisk}
	add("disk", "size", quantity.Bytes(limit.HostDisk), "the most disk for cached programs and data, and for what commands write", disk.Set)
	add("hours", "times", "always", "when to work, in local time, such as 22:00-07:00", func(text string) (err error) {
		s.hours, err = parseHours(text)
		return err
	})
	flags.BoolVar(&s.onBattery, "on-battery", false, "work on battery power too; --on-battery=false takes that back")
	add("stop-when-busy", "percent", "never", "stop while other programs use this share of the machine, such as 25%", func(text string) (err error) {
		s.busyAt, err = quantity.Percent(text, 1)
		if err != nil && !strings.EqualFold(text, "never") {
			return fmt.Errorf("%w, or never", err)
		}
		return nil
	})
	add("long-leaves", "choice", "keep", "what becomes of a long leaf when the host must stop it: "+
		"keep it frozen in memory, or drop it and free that", func(text string) error {
		s.lend.Freezes = strings.EqualFold(text, "keep")
		if !s.lend.Freezes && !strings.EqualFold(text, "drop") {
			return errors.New("give keep or drop")
		}
		return nil
	})
	add("allow", listKind, "anyone", "the researchers to work for, by invite name or id, separated by commas", s.setAllow)
	add("runner", "kind", string(sandbox.Auto), "how guests are confined: auto, native or wasm", func(text string) error {
		s.lend.Runner = sandbox.Runner(strings.ToLower(text))
		return s.lend.Runner.Check()
	})
	commands := cmp.Or(s.usualCommands, host.CommandsOn)
	add("commands", "kind", string(commands), "existing programs to run: on, wasm for WASI modules alone, or off; "+
		"a host that enrolled under release 1 starts with wasm", func(text string) error {
		s.lend.Commands = host.Commands(strings.ToLower(text))
		return s.lend.Commands.Check()
	})
	add("peers", "choice", string(peer.Off), "the hosts with which to exchange a job's data and messages directly: "+
		"off, lan for those at private addresses, or any; it opens a port, and shows them this machine's addresses", func(text string) error {
		s.lend.Peers.Mode = peer.Mode(strings.ToLower(text))
		return s.lend.Peers.Mode.Check()
	})
	add("peer-listen", "address", "auto", "where --peers listens, such as :7401 or 192.168.1.5:7401; auto is a free port on all addresses", s.setPeerListen)
	add("peer-upload", "rate", "unlimited", "the most to send to other hosts in a second, such as 10MB", s.setPeerUpload)
	flags.BoolVar(&s.lend.Route.OrDirect, "direct-if-proxy-down", false, "connect directly when the proxy in HTTPS_PROXY can't be reached")
	s.lend.Route.Proxy = true
	return flags
}

func (s *Settings) setSlots(text string) (err error) {
	if strings.EqualFold(text, "all") {
		s.lend.Slots = cores
		return nil
	}
	s.lend.Slots, err = strconv.Atoi(text)
	if err != nil || s.lend.Slots < 1 || s.lend.Slots > limit.Slots {
		return fmt.Errorf("give 1 to %d, such as 4, or all", limit.Slots)
	}
	return nil
}

// cores comes from GOMAXPROCS, which follows a container's limit. It is read before the agent lowers GOMAXPROCS.
var cores = min(runtime.GOMAXPROCS(0), limit.Slots)

func (s *Settings) setMemory(text string) (err error) {
	s.percent = 0
	if strings.HasSuffix(text, "%") {
		s.percent, err = quantity.Percent(text, 1)
		return err
	}
	if err := (quantity.Size{Bytes: &s.memory, Least: minMemory, Most: limit.MaxSlotMemory}).Set(text); err != nil {
		return fmt.Errorf("%w, or a share such as 25%%", err)
	}
	return nil
}

func (s *Settings) setPeerListen(text string) (err error) {
	s.lend.Peers.Listen = netip.AddrPort{}
	if !strings.EqualFold(text, "auto") {
		s.lend.Peers.Listen, err = peer.ParseListen(text)
	}
	return err
}

func (s *Settings) setPeerUpload(text string) error {
	s.lend.Peers.Upload = 0
	if strings.EqualFold(text, "unlimited") {
		return nil
	}
	perSecond := quantity.Size{Bytes: &s.lend.Peers.Upload, Least: peer.MinUpload, Most: peer.MaxUpload}
	if err := perSecond.Set(strings.TrimSuffix(text, "/s")); err != nil {
		return fmt.Errorf("give the bytes for each second, %s or more, such as 10MB, or unlimited", quantity.Bytes(peer.MinUpload))
	}
	return nil
}

// Only a whole id will do, since anyone can make a key whose id starts like another.
var (
	memberID = regexp.MustCompile(`^[0-9a-f]{32}$`)
	partOfID = regexp.MustCompile(`^[0-9a-f]{8,31}$`)
)

func (s *Settings) setAllow(text string) error {
	s.lend.Allow = nil
	if strings.EqualFold(text, "anyone") || strings.EqualFold(text, "all") {
		return nil
	}
	s.lend.Allow = strings.Fields(strings.NewReplacer(",", " ", ";", " ").Replace(strings.ToLower(text)))
	bad := func(name string) bool { return members.CheckName(name) != nil && !memberID.MatchString(name) }
	if n := len(s.lend.Allow); n == 0 || n > limit.Allowed || slices.ContainsFunc(s.lend.Allow, bad) {
		return fmt.Errorf("give 1 to %d invite names or ids, such as smith-lab,ada, or anyone", limit.Allowed)
	}
	if i := slices.IndexFunc(s.lend.Allow, partOfID.MatchString); i >= 0 {
		return fmt.Errorf("%s is only the start of an id; give all 32 digits, which `javelin members` shows the operator", s.lend.Allow[i])
	}
	return nil
}

// Commands returns those that the volunteer allows.
func (s *Settings) Commands() host.Commands { return s.lend.Commands }

// Runner returns the volunteer's wish.
func (s *Settings) Runner() sandbox.Runner { return s.lend.Runner }

// Hours returns the working hours as they were understood.
func (s *Settings) Hours() string { return s.hours.String() }

// terms divides the memory, of a machine that has this much, among the slots.
func (s *Settings) terms(machine int64) (host.Terms, error) {
	t, all := s.lend, s.memory
	if err := t.Peers.Check(); err != nil {
		return t, err
	}
	if s.percent > 0 {
		all = machine / 100 * int64(s.percent)
	}
	if t.Memory == 0 {
		even := max(all/int64(t.Slots), fairMemory)
		t.Memory = min(even, all, limit.SlotMemory) &^ (1<<20 - 1) // in whole MiB
	}
	if t.Memory < minMemory || t.Memory > all {
		needed := max(t.Memory, minMemory)
		return t, fmt.Errorf("--memory comes to %s, too little for one slot of %s; raise it, as in --memory %dMiB",
			quantity.Bytes(all), quantity.Bytes(needed), needed>>20+1)
	}
	t.AllMemory = all
	t.Slots = int(min(int64(t.Slots), all/t.Memory))
	return t, nil
}
