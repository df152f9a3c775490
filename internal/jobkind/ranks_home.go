package jobkind

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/javelin/javelin/internal/jobkind/exchange"
	"github.com/javelin/javelin/internal/jobkind/mesh"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/mail"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/storage/journal"
)

// The journal has a job's last checkpoint and, apart from it, the preludes that all its checkpoints share.
var (
	checkpointKey = journal.Key{Kind: kindRanks, Seq: 0}
	preludesKey   = journal.Key{Kind: kindRanks, Seq: 1}
)

// rankKeeper is a mesh.Home or, for a program of release 1, an exchange.Exchange.
type rankKeeper interface {
	Hear(m mail.Mail, now time.Duration)
	Crashed(last lease.Failure)
	Saved()
	Flush(now time.Duration, slots func() int) exchange.Effects
	Waiting() string
}

// rankHome runs a job's ranks. The job's pieces are only seats, which hold slots for them.
type rankHome struct {
	rankRoutes
	keeper    rankKeeper
	hasMember bool
	age       func() time.Duration
	slots     func() int
}

func newRankHome(inner Kind, base *plainKind, config HomeConfig) (Kind, error) {
	last, err := readCheckpoint(config.Stored)
	if err != nil {
		return nil, err
	}
	spec := &config.Start.Spec
	settings := exchange.Config{
		Ranks:  spec.Job.Ranks,
		Member: spec.Member,
		Memory: spec.Memory,
		Log:    limit.RankLog,
		Seed:   config.Rand.Uint64(),
	}
	k := &rankHome{hasMember: spec.Member, age: config.Age, slots: config.Slots}
	if spec.Offices {
		k.keeper = mesh.New(settings, last)
	} else {
		k.keeper = exchange.New(settings, last)
	}
	k.rankRoutes = rankRoutes{Kind: inner, base: base, passUp: k.hear}
	return k, nil
}

// readCheckpoint returns nil if the job has none.
func readCheckpoint(read func(journal.Key) ([]byte, error)) (*exchange.Checkpoint, error) {
	if read == nil {
		return nil, nil
	}
	checkpoint, err := read(checkpointKey)
	if errors.Is(err, journal.ErrMissing) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	preludes, err := read(preludesKey)
	if err != nil {
		return nil, err
	}
	// The lists in a checkpoint may be longer than those in any message.
	mode, err := cbor.DecOptions{MaxArrayElements: math.MaxInt32, UTF8: cbor.UTF8DecodeInvalid}.DecMode()
	if err != nil {
		return nil, err
	}
	last := &exchange.Checkpoint{}
	return last, errors.Join(mode.Unmarshal(checkpoint, last), mode.Unmarshal(preludes, &last.Preludes))
}

func (k *rankHome) hear(m mail.Mail) { k.keeper.Hear(m, k.age()) }

// Link opens and closes the client's own seat, which has the zero ID.
func (k *rankHome) Link(name string) {
	k.Kind.Link(name)
	switch {
	case name == "":
		k.hear(mail.Mail{Close: true})
	case k.hasMember:
		k.hear(mail.Mail{Open: &mail.Open{Host: name}})
	}
}

func (k *rankHome) FromClient(msg wire.FromClient) {
	if msg.Call != nil {
		k.hear(mail.Mail{Calls: []mail.Call{*msg.Call}})
	}
	k.Kind.FromClient(msg)
}

func (k *rankHome) FromChild(child *Child, msg Message) error {
	if err := k.rankRoutes.FromChild(child, msg); err != nil {
		return err
	}
	if report := msg.Report; report != nil && report.Update != nil && report.Update.Crashed() {
		k.keeper.Crashed(report.Update.Tree[0].Trouble.Last)
	}
	return nil
}

func (k *rankHome) Flush(at Moment) Step {
	effects := k.keeper.Flush(k.age(), k.slots)
	k.passDown(effects.Letters)
	for i, letter := range effects.Letters {
		if letter.Seat == (lease.ID{}) {
			k.base.tellClient(wire.ToClient{Letter: &effects.Letters[i]})
		}
	}

	step := k.rankRoutes.Flush(at)
	if k.heldBytes > exchange.MaxHeld {
		effects.Fatal = exchange.Overfull()
	}
	step.Counts.Calls += effects.Calls
	step.Used = append(step.Used, effects.Hosts...)
	step.Counts.Restarts += effects.Restarts
	if effects.Unread > 0 {
		step.Printed = fmt.Appendf(nil, "javelin: the ranks returned with %d of their messages unread\n", effects.Unread)
	}
	switch {
	case effects.Fatal != nil:
		step.Yield.Fatal = effects.Fatal
	case effects.Results != nil:
		step.Result = Encode(effects.Results)
		step.Yield.Leaves = uint64(len(effects.Results))
		step.Finished = true
	case effects.Save != nil:
		k.save(&step, effects.Save)
	}
	return step
}

// save stores a checkpoint, and then lets the ranks go on from it. They wait meanwhile, so it needs no size.
func (k *rankHome) save(step *Step, checkpoint *exchange.Checkpoint) {
	step.Entries = append(step.Entries, Entry{Key: checkpointKey, Value: checkpoint})
	if checkpoint.Number == 1 {
		step.Entries = append(step.Entries, Entry{Key: preludesKey, Value: checkpoint.Preludes})
	}
	step.AfterSave = append(step.AfterSave, func() {
		k.base.step.Counts.Checkpoints++
		k.keeper.Saved()
	})
}

func (k *rankHome) Status(now time.Duration, leases int) Status {
	status := k.Kind.Status(now, leases)
	status.Waiting = k.keeper.Waiting()
	return status
}
