package jobkind

import (
	"errors"
	"slices"

	"github.com/javelin/javelin/internal/jobkind/verify"
	"github.com/javelin/javelin/internal/ordered"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/plain"
	"github.com/javelin/javelin/internal/protocol/wire"
)

const (
	// maxRoutes bounds the hosts that one verified job has routes to.
	maxRoutes = 1 << 20
	// maxHostWord bounds the ID and the class of a host that a lending broker tells of.
	maxHostWord = 64
)

var errLongHost = errors.New("a host's id or platform is too long")

// hostRoutes is what every broker does for a verified job. Its home must know which host does what, so
// lending brokers schedule none of it: they divide their slots, and pass on each host's messages under its name.
type hostRoutes struct {
	*plainKind
	// via has, by its ID, the child that each host is or is below.
	via ordered.Map[string, *Child]
	// demand has how many more pieces each of this broker's own hosts could start.
	demand map[string]int
	above  hostListener
}

// hostListener hears of a verified job's hosts. It is the jury, or the way to it.
type hostListener interface {
	hostJoined(host wire.HostInfo)
	hostLeft(id string)
	hostReported(id string, msg Message) error
}

func newHostRoutes(base *plainKind, above hostListener) hostRoutes {
	return hostRoutes{plainKind: base, demand: map[string]int{}, above: above}
}

// Join leaves the ledger alone, since it leases nothing in a verified job.
func (k *hostRoutes) Join(child *Child) {
	k.children.Put(child.ID, child)
	if !child.Lends {
		k.addRoute(child.HostInfo, child)
	}
}

func (k *hostRoutes) Leave(id string) {
	child := k.children.Get(id)
	k.children.Delete(id)
	delete(k.demand, id)
	hosts := []string{id}
	if child != nil && child.Lends {
		hosts = slices.Clone(k.via.Keys())
	}
	for _, host := range hosts {
		k.removeRoute(host, child)
	}
}

func (k *hostRoutes) addRoute(host wire.HostInfo, via *Child) {
	if k.via.Len() < maxRoutes {
		k.via.Put(host.ID, via)
		k.above.hostJoined(host)
	}
}

// removeRoute does nothing if the host has since joined by another way.
func (k *hostRoutes) removeRoute(host string, via *Child) {
	if via != nil && k.via.Get(host) == via {
		k.via.Delete(host)
		k.above.hostLeft(host)
	}
}

func (k *hostRoutes) FromChild(child *Child, msg Message) error {
	switch {
	case child.Lends && msg.Juror != nil:
		return k.fromLender(child, msg)
	case child.Lends || msg.Report == nil:
		return nil
	}
	if status := msg.Report.Status; status != nil {
		k.demand[child.ID] = min(max(status.Want, 0), child.Slots)
	}
	return k.passReport(child.ID, msg)
}

// fromLender takes a lending broker's word on a host below it.
func (k *hostRoutes) fromLender(lender *Child, msg Message) error {
	host := msg.Juror.Host
	switch {
	case len(host.ID) > maxHostWord || len(host.Class) > maxHostWord:
		return errLongHost
	case msg.Juror.Joined:
		host.Name = plain.Line(host.Name, 80)
		k.addRoute(host, lender)
	case msg.Juror.Left:
		k.removeRoute(host.ID, lender)
	case msg.Report != nil && k.via.Get(host.ID) == lender:
		return k.passReport(host.ID, msg)
	}
	return nil
}

// passReport refuses a malformed report at the host's own broker, so that no lending broker is blamed for it.
func (k *hostRoutes) passReport(host string, msg Message) error {
	if update := msg.Report.Update; update != nil && len(update.Tree) > 1 {
		return verify.ErrSplit
	}
	return k.above.hostReported(host, msg)
}

// instruct passes down an order or, with none, has the host sit the job out for a moment.
func (k *hostRoutes) instruct(host string, order *lease.Order) {
	switch child := k.via.Get(host); {
	case child == nil:
	case child.Lends:
		child.Out.Put(wire.ToHost{Juror: host, Order: order})
	case order == nil:
		k.step.Resting = append(k.step.Resting, host)
	default:
		if order.Grant != nil {
			k.demand[host] = max(k.demand[host]-1, 0)
		}
		child.Out.Put(wire.ToHost{Order: order})
	}
}

func (k *hostRoutes) Load(id string, slots int) (held, demand int) {
	return max(slots-k.demand[id], 0), k.demand[id]
}

// verifiedLender passes its hosts' messages on to the parent.
type verifiedLender struct{ hostRoutes }

func newVerifiedLender(base *plainKind) Kind {
	k := &verifiedLender{}
	k.hostRoutes = newHostRoutes(base, k)
	return k
}

func (k *verifiedLender) hostJoined(host wire.HostInfo) {
	k.tellParent(wire.FromHost{Juror: &wire.Juror{Host: host, Joined: true}})
}

func (k *verifiedLender) hostLeft(id string) {
	k.tellParent(wire.FromHost{Juror: &wire.Juror{Host: wire.HostInfo{ID: id}, Left: true}})
}

func (k *verifiedLender) hostReported(id string, msg Message) error {
	k.tellParent(wire.FromHost{Juror: &wire.Juror{Host: wire.HostInfo{ID: id}}, Report: msg.Report})
	return nil
}

// Link starts every host's link anew, for a parent that knows none of them.
func (k *verifiedLender) Link(name string) {
	if name == "" {
		return
	}
	for _, child := range k.children.Values() {
		child.Out.Put(wire.ToHost{Start: new(*k.Start)})
		if !child.Lends {
			k.addRoute(child.HostInfo, child)
		}
	}
}

func (k *verifiedLender) FromParent(msg wire.ToHost) {
	if msg.Juror != "" {
		k.instruct(msg.Juror, msg.Order)
	}
}
