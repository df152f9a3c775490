package jobkind

import (
	"time"

	"github.com/javelin/javelin/deque"
	"github.com/javelin/javelin/internal/ordered"
	"github.com/javelin/javelin/internal/protocol/wire"
)

// plainKind is the kind of a job that has only pieces. The kinds that wrap it share its children and its next step.
type plainKind struct {
	Config
	atHome   bool
	children ordered.Map[string, *Child]
	// step gathers what the next Flush returns.
	step Step
}

func newPlain(config Config, atHome bool) *plainKind {
	return &plainKind{Config: config, atHome: atHome}
}

func (k *plainKind) Join(child *Child) {
	k.children.Put(child.ID, child)
	k.Ledger.AttachRelay(child.ID)
}

func (k *plainKind) Leave(id string) {
	k.children.Delete(id)
	k.Ledger.Lose(id)
}

func (k *plainKind) Link(name string) {
	switch {
	case k.atHome:
	case name == "":
		k.Ledger.Disconnect()
	default:
		k.Ledger.Connect()
	}
}

func (k *plainKind) FromChild(child *Child, msg Message) error {
	if msg.Report == nil {
		return nil
	}
	return k.Ledger.Report(child.ID, *msg.Report)
}

func (k *plainKind) FromParent(msg wire.ToHost) {
	if msg.Order != nil {
		k.Ledger.Obey(*msg.Order)
	}
}

func (k *plainKind) FromClient(msg wire.FromClient) {
	if msg.Feed == nil {
		return
	}
	for i, root := range msg.Feed.Roots {
		k.Ledger.AddRanked(root, msg.Feed.PriorityOf(i))
	}
}

func (k *plainKind) Flush(at Moment) Step {
	k.Ledger.Pause(at.Paused)
	effects := k.Ledger.Flush(at.Now)
	k.sendOrders(effects.Orders)
	for i := range effects.Reports {
		k.tellParent(wire.FromHost{Report: &effects.Reports[i]})
	}

	step := k.step
	k.step = Step{}
	step.Stats = k.Ledger.Stats()
	step.Wake = effects.Wake
	step.Changes = effects.Changes
	step.Yield = effects.Yield
	step.Result = effects.Result
	return step
}

// sendOrders holds back a home's acknowledgements, since a child forgets what has been acknowledged.
func (k *plainKind) sendOrders(orders []deque.Addressed) {
	for i := range orders {
		child := k.children.Get(orders[i].Child)
		msg := wire.ToHost{Order: &orders[i].Order}
		switch {
		case child == nil: // it hasn't come back since a restart, and is told when it does
		case k.atHome && msg.Order.Ack != 0:
			k.afterSave(func() { child.Out.Put(msg) })
		default:
			child.Out.Put(msg)
		}
	}
}

func (k *plainKind) afterSave(do func()) { k.step.AfterSave = append(k.step.AfterSave, do) }

func (k *plainKind) tellParent(msg wire.FromHost) { k.step.ToParent = append(k.step.ToParent, msg) }

func (k *plainKind) tellClient(msg wire.ToClient) { k.step.ToClient = append(k.step.ToClient, msg) }

func (k *plainKind) Load(id string, _ int) (held, demand int) { return k.Ledger.Load(id) }

func (k *plainKind) Status(now time.Duration, leases int) Status {
	if leases == 0 {
		return Status{}
	}
	return Status{Leases: k.Ledger.Leases(leases, now)}
}
