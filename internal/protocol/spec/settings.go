package spec

import (
	"strconv"
	"strings"
	"time"

	"github.com/javelin/javelin/internal/protocol/limit"
)

// Settings are a job's options for its slots. They travel among its flags, which members of every
// release pass on, under names that no real flag can have.
type Settings struct {
	// Tries is how often a leaf may crash its slot or run out of time. Zero stands for UsualTries.
	Tries int
	// Cores is how many of a host's slots each of the job's takes. Zero stands for one.
	Cores int
	// Deadline, unless zero, is the time after which a leaf's context ends.
	Deadline time.Duration
	// Profile asks native slots for profiles of their CPU time.
	Profile bool
	// TellsItems asks slots to say which item they are on, so that printed text can be kept by item.
	TellsItems bool
	// Commands says which commands the job runs, and Disk, unless zero, what one needs with its software.
	Commands Commands
	Disk     int64
}

// Commands are those that a job runs.
type Commands uint8

// The kinds of commands.
const (
	NoCommands Commands = iota
	// PortableCommands all have a WASI module.
	PortableCommands
	NativeCommands
)

// UsualTries is the number of tries of a job that doesn't choose one.
const UsualTries = 3

// The settings' names among the flags.
const (
	settingPrefix  = "-"
	triesFlag      = settingPrefix + "tries"
	coresFlag      = settingPrefix + "cores"
	deadlineFlag   = settingPrefix + "deadline"
	profileFlag    = settingPrefix + "profile"
	tellsItemsFlag = settingPrefix + "items"
	commandsFlag   = settingPrefix + "commands"
	diskFlag       = settingPrefix + "disk"
)

// Flags returns the settings as they travel.
func (s Settings) Flags() (flags []Flag) {
	add := func(name string, value int64) {
		if value != 0 {
			flags = append(flags, Flag{Name: name, Value: strconv.FormatInt(value, 10)})
		}
	}
	add(triesFlag, int64(s.Tries))
	add(coresFlag, int64(s.Cores))
	add(deadlineFlag, int64(s.Deadline))
	add(commandsFlag, int64(s.Commands))
	add(diskFlag, s.Disk)
	if s.Profile {
		add(profileFlag, 1)
	}
	if s.TellsItems {
		add(tellsItemsFlag, 1)
	}
	return flags
}

// Settings reads the job's settings. It fills in the usual values, and holds the others to their limits.
func (j *Job) Settings() Settings {
	s := Settings{Tries: UsualTries, Cores: 1}
	for _, f := range j.Flags {
		if !strings.HasPrefix(f.Name, settingPrefix) {
			continue
		}
		value, _ := strconv.ParseInt(f.Value, 10, 64) // what is no number counts as zero
		switch f.Name {
		case triesFlag:
			s.Tries = int(min(max(value, 1), limit.Tries))
		case coresFlag:
			s.Cores = int(min(max(value, 1), limit.Slots))
		case deadlineFlag:
			s.Deadline = time.Duration(value)
		case profileFlag:
			s.Profile = true
		case tellsItemsFlag:
			s.TellsItems = true
		case commandsFlag:
			s.Commands = Commands(min(max(value, 0), int64(NativeCommands)))
		case diskFlag:
			s.Disk = value
		}
	}
	return s
}

// Span is a run of a Map's or a pool's items, by their positions in the job.
type Span struct {
	_            struct{} `cbor:",toarray"`
	First, Count int
}

// Has reports whether a position is in the span.
func (s Span) Has(position int) bool { return s.First <= position && position-s.First < s.Count }
