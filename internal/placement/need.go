package placement

import (
	"fmt"
	"slices"
	"strings"

	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/spec"
	"github.com/javelin/javelin/internal/protocol/wire"
)

// Need is what a job asks of a host.
type Need struct {
	// Owner is the job's client, and Researcher who that counts as. A volunteer may allow either.
	Owner, Researcher string
	// Memory is what each slot must have, and Disk what each of its commands must.
	Memory, Disk int64
	// Cores, if over one, is how many of a host's slots each of the job's takes.
	Cores    int
	Features wire.Features
	// OneClass keeps the job to hosts of Class, which is empty until the job's home has chosen one.
	OneClass bool
	Class    wire.Class
	// Platforms are those for which the job has a guest.
	Platforms []string
	// IsPlan says that the job is from `javelin run`, whose options have other names.
	IsPlan bool
}

// Obstacle is why a host doesn't suit a job. The higher it is, the closer the host came.
type Obstacle int

// The obstacles, in the order in which they are checked.
const (
	NotAllowed Obstacle = iota
	RunsNoCommands
	RunsOnlyModules
	TooLittleMemory
	TooLittleDisk
	LacksFeature
	TooFewCores
	OtherClass
	NoGuest
	NoObstacle
)

// Check is the one test of whether a host suits a job. Limits that a lending broker hasn't told pass it,
// but no feature is taken for granted.
func (n *Need) Check(host *wire.Terms) Obstacle {
	switch {
	case len(host.Allow) > 0 && !slices.Contains(host.Allow, n.Owner) && !slices.Contains(host.Allow, n.Researcher):
		return NotAllowed
	case !host.Features.Include(n.Features & wire.Commands):
		return RunsNoCommands
	case !host.Features.Include(n.Features & wire.NativeCommands):
		return RunsOnlyModules
	case !host.Untold && host.Memory < n.Memory:
		return TooLittleMemory
	case host.Disk < n.Disk:
		return TooLittleDisk
	case !host.Features.Include(n.Features):
		return LacksFeature
	case n.Cores > 1 && host.Slots < n.Cores:
		return TooFewCores
	case n.OneClass && n.Class != host.Class:
		return OtherClass
	case !slices.Contains(n.Platforms, host.Class.Platform()):
		return NoGuest
	}
	return NoObstacle
}

// Suits reports whether a host could run the job.
func (n *Need) Suits(host *wire.Terms) bool { return n.Check(host) == NoObstacle }

// SlotMemory is the limit that a host which suits the job puts on each of its slots.
func (n *Need) SlotMemory(host *wire.Terms) int64 {
	return min(max(host.UsualMemory, n.Memory), host.Memory)
}

// width is how many of a host's slots each of the job's takes.
func (n *Need) width() int { return max(n.Cores, 1) }

// anyClass is the need of a job whose class may yet be chosen.
func (n *Need) anyClass() *Need {
	open := *n
	open.OneClass = false
	return &open
}

// Explain returns the obstacle of the hosts that came closest to suiting the job, and words it for the
// researcher. The text is empty if some host suits the job, or there is none.
func (n *Need) Explain(hosts *Census) (Obstacle, string) {
	if n.OneClass && n.Class == "" {
		n = n.anyClass()
	}
	closest := NotAllowed
	var mostMemory, mostDisk int64
	var lacking []string
	for _, group := range hosts.groups.Values() {
		obstacle := n.Check(&group.Terms)
		closest = max(closest, obstacle)
		switch platform := group.Class.Platform(); {
		case obstacle == NoObstacle:
			return NoObstacle, ""
		case obstacle == TooLittleMemory:
			mostMemory = max(mostMemory, group.Memory)
		case obstacle == TooLittleDisk:
			mostDisk = max(mostDisk, group.Disk)
		case obstacle == NoGuest && len(lacking) < MaxPlatforms && !slices.Contains(lacking, platform):
			lacking = append(lacking, platform)
		}
	}
	if hosts.groups.Len() == 0 {
		return NoObstacle, ""
	}
	return closest, n.word(closest, mostMemory, mostDisk, lacking)
}

func (n *Need) word(obstacle Obstacle, mostMemory, mostDisk int64, lacking []string) string {
	memoryOption, coresOption := "client.Memory", "client.Cores"
	if n.IsPlan {
		memoryOption, coresOption = "--memory", "--cores"
	}
	switch obstacle {
	case RunsNoCommands:
		return "no host runs commands: browsers sit these jobs out, as do hosts of release 1 and those with --commands off"
	case RunsOnlyModules:
		return "the hosts that run commands run only WASI modules; give --wasm, " +
			"or have a volunteer on Linux read in `javelin host status` how to run native ones"
	case TooLittleDisk:
		return fmt.Sprintf("a task needs %s of disk with its software, and hosts offer at most %s; "+
			"lower the job's --disk, or raise a host's", limit.MiB(n.Disk), limit.MiB(mostDisk))
	case NotAllowed:
		return "the hosts work only for other researchers; a volunteer adds you with " +
			fmt.Sprintf("`javelin host set --allow NAME,%s`", n.Researcher)
	case TooLittleMemory:
		return fmt.Sprintf("the job needs %s for each slot, and hosts offer at most %s; "+
			"lower %s, or raise a host's --slot-memory", limit.MiB(n.Memory), limit.MiB(mostMemory), memoryOption)
	case LacksFeature:
		if n.Features.Include(wire.WideSlots) {
			return coresOption + " needs hosts with the native runner, and those and their brokers must be newer than release 1"
		}
		return fmt.Sprintf("over %d tries need hosts and brokers that are newer than release 1; "+
			"have them upgraded, or lower client.Tries", spec.UsualTries)
	case TooFewCores:
		return fmt.Sprintf("the job needs %d cores for each leaf, and no host lends that many; "+
			"lower %s, or raise a host's --slots", n.Cores, coresOption)
	case OtherClass:
		return fmt.Sprintf("the job stays on one platform, %s, and no host of that kind is left that can run it", n.Class)
	default:
		return "the hosts need the program built for " + strings.Join(lacking, " or ")
	}
}

// BestClass returns the class with the most slots that suit the job, or nothing if none does.
// Slots that are known to suit it outweigh any number whose terms are untold.
func (n *Need) BestClass(hosts *Census) wire.Class {
	open := n.anyClass()
	known, untold := map[wire.Class]int{}, map[wire.Class]int{}
	for _, group := range hosts.groups.Values() {
		switch {
		case !open.Suits(&group.Terms):
		case group.Untold:
			untold[group.Class] += group.Slots
		default:
			known[group.Class] += group.Slots
		}
	}
	ranked := append(bySlots(known), bySlots(untold)...)
	if len(ranked) == 0 {
		return ""
	}
	return ranked[0]
}

// MostMemory is the largest limit that any of these hosts would put on a slot of the job.
func (n *Need) MostMemory(hosts *Census) (most int64) {
	for _, group := range hosts.groups.Values() {
		if n.Suits(&group.Terms) {
			most = max(most, n.SlotMemory(&group.Terms))
		}
	}
	return most
}

// MayHold reports whether these hosts could hold so many ranks, each of which needs Memory. That must not be zero.
// Slots whose terms are untold may hold any number.
func (n *Need) MayHold(hosts *Census, ranks int) bool {
	left := int64(ranks)
	for _, group := range hosts.groups.Values() {
		if left <= 0 || !n.Suits(&group.Terms) {
			continue
		}
		if group.Untold {
			return true
		}
		inEachSlot := min(n.SlotMemory(&group.Terms)/n.Memory, left)
		left -= inEachSlot * int64(group.Slots/n.width())
	}
	return left <= 0
}
