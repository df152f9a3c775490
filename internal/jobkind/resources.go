package jobkind

import (
	"github.com/javelin/javelin/internal/jobkind/resources"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/wire"
)

const (
	// asksPerSlot allows for a leaf's locks and one read, and for their release coming just after the next leaf's.
	asksPerSlot = 4
	// maxAnswers bounds the bytes of values that wait for one child.
	maxAnswers = 128 << 20
)

// resourceRoutes is what every broker does for a job with named resources: it gathers the children's asks
// and offers, and takes answers and scores back down.
type resourceRoutes struct {
	Kind
	base   *plainKind
	routes *resources.Relay
}

func newResourceRoutes(inner Kind, base *plainKind) resourceRoutes {
	return resourceRoutes{Kind: inner, base: base, routes: resources.NewRelay(base.Start.Spec.Job.Resources)}
}

func (k *resourceRoutes) Leave(id string) {
	k.Kind.Leave(id)
	k.routes.Detach(id)
}

func (k *resourceRoutes) FromChild(child *Child, msg Message) error {
	switch {
	case msg.Offer != nil:
		return k.routes.Offer(*msg.Offer)
	case msg.Ask != nil:
		return k.routes.Ask(child.ID, *msg.Ask, asksPerSlot*child.Slots)
	}
	return k.Kind.FromChild(child, msg)
}

// answer passes an answer down. A child that isn't reading runs its leaf again later.
func (k *resourceRoutes) answer(a lease.Answer) {
	id, awaited := k.routes.Route(a)
	child := k.base.children.Get(id)
	if !awaited || child == nil {
		return
	}
	queued := child.Out.Offer(wire.ToHost{Answer: &a}, len(a.Value), maxAnswers)
	if !queued {
		child.Out.Put(wire.ToHost{Answer: &lease.Answer{ID: a.ID, Cell: a.Cell, Retry: true}})
	}
}

// settle passes down the scores whose answers are on the home's disk.
func (k *resourceRoutes) settle(scores []lease.Offer) {
	improved := k.routes.Settle(scores)
	if !improved {
		return
	}
	k.base.Start.Scores = k.routes.Scores()
	for _, child := range k.base.children.Values() {
		child.Out.Put(wire.ToHost{Scores: k.base.Start.Scores})
	}
}

// resourceLender passes asks and offers on to the parent.
type resourceLender struct{ resourceRoutes }

func (k *resourceLender) Link(name string) {
	k.Kind.Link(name)
	if name == "" {
		k.routes.Disconnect()
	} else {
		k.routes.Connect()
	}
}

func (k *resourceLender) FromParent(msg wire.ToHost) {
	switch {
	case msg.Start != nil:
		k.settle(msg.Start.Scores)
	case msg.Answer != nil:
		k.answer(*msg.Answer)
	case msg.Scores != nil:
		k.settle(msg.Scores)
	}
	k.Kind.FromParent(msg)
}

// Flush sends offers before the reports that they may have pruned, and releases after the reports with the writes.
func (k *resourceLender) Flush(at Moment) Step {
	offers, asks := k.routes.Flush()
	for i := range offers {
		k.base.tellParent(wire.FromHost{Offer: &offers[i]})
	}
	step := k.Kind.Flush(at)
	for i := range asks {
		step.ToParent = append(step.ToParent, wire.FromHost{Ask: &asks[i]})
	}
	return step
}

// Outscores reports whether a bound is better in ours than in theirs. A lending broker for which that holds
// has work that was pruned by an answer which the home has since lost, by going back to a back-up.
func Outscores(ours, theirs []lease.Offer) bool {
	settled := map[int]float64{}
	for _, offer := range theirs {
		settled[offer.Bound] = offer.Score
	}
	for _, offer := range ours {
		score, known := settled[offer.Bound]
		if !known || offer.Score < score {
			return true
		}
	}
	return false
}
