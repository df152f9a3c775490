package broker

import (
	"errors"
	"fmt"
	"time"

	"github.com/javelin/javelin/internal/jobkind/verify"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/plain"
	"github.com/javelin/javelin/internal/protocol/wire"
)

// A verified job's home must know which host does what. So lending brokers schedule
// none of it: they divide their slots, and pass on each host's messages under its name.

const (
	// maxJurors bounds the hosts that one job has routes to.
	maxJurors = 1 << 20
	// restFor is long enough for the job to get its turn on another host.
	restFor = 3 * time.Second
)

func (j *job) verified() bool { return j.start.Spec.Verify != nil }

// summon tells the home of a host that is below c, or is c.
func (j *job) summon(c *child, host verify.Host) {
	if len(j.jurors) >= maxJurors {
		return
	}
	if j.jurors[host.ID] = c; j.jury != nil {
		j.jury.Attach(host)
	}
	j.tellParent(wire.FromHost{Juror: &wire.Juror{Host: host, Joined: true}})
}

func (c *child) juror() verify.Host {
	return verify.Host{ID: c.id, Name: c.name, Class: string(c.class)}
}

func (j *job) excuse(host string) {
	if delete(j.jurors, host); j.jury != nil {
		j.jury.Detach(host)
	}
	j.tellParent(wire.FromHost{Juror: &wire.Juror{Host: verify.Host{ID: host}, Left: true}})
}

func (j *job) excuseAll(c *child) {
	if !c.lender {
		if j.jurors[c.id] == c {
			j.excuse(c.id)
		}
		return
	}
	for host, via := range j.jurors {
		if via == c {
			j.excuse(host)
		}
	}
}

// summonAgain starts every host's link anew, for a parent that knows none of them.
func (j *job) summonAgain() {
	for _, p := range j.posts {
		if p.child.out.Put(wire.ToHost{Job: j.id, Start: new(j.start)}); !p.child.lender {
			j.summon(p.child, p.child.juror())
		}
	}
}

func (j *job) tellParent(msg wire.FromHost) {
	if msg.Job = j.id; j.relay != nil && j.relay.up != nil {
		j.relay.up.out.Put(msg)
	}
}

// hearJuror takes a lending broker's word on a host.
func (b *Broker) hearJuror(j *job, lender *child, about wire.Juror, r *lease.Report) error {
	defer b.flush(j)
	switch host := about.Host; {
	case len(host.ID) > 64 || len(host.Class) > 64:
		return errors.New("it broke the protocol: a host's id or platform is too long")
	case about.Joined:
		host.Name = plain.Line(host.Name, 80)
		j.summon(lender, host)
	case j.jurors[host.ID] != lender:
	case about.Left:
		j.excuse(host.ID)
	case r != nil:
		return j.testify(host.ID, *r)
	}
	return nil
}

// testify passes on a host's report. Its own broker is the one to find it malformed.
func (j *job) testify(host string, r lease.Report) error {
	if r.Update != nil && len(r.Update.Tree) > 1 {
		return fmt.Errorf("it broke the protocol: %w", verify.ErrSplit)
	}
	if j.jury != nil {
		return j.jury.Report(host, r)
	}
	j.tellParent(wire.FromHost{Juror: &wire.Juror{Host: verify.Host{ID: host}}, Report: &r})
	return nil
}

// instruct passes down an order or, with none, has the host sit the job out for a moment.
func (b *Broker) instruct(j *job, host string, o *lease.Order) {
	switch c := j.jurors[host]; {
	case c == nil:
	case c.lender:
		c.out.Put(wire.ToHost{Job: j.id, Juror: host, Order: o})
	case o == nil && len(b.running) > 1:
		j.posts[host].restUntil = b.now() + restFor
	case o != nil:
		if p := j.posts[host]; o.Grant != nil {
			p.want = max(p.want-1, 0)
		}
		c.out.Put(wire.ToHost{Job: j.id, Order: o})
	}
}

// load returns whether a host works for the job, and how many more pieces it could start.
func (j *job) load(host string) (held, hunger int) {
	if p := j.posts[host]; p != nil && j.verified() {
		return max(p.slots-p.want, 0), p.want
	}
	return j.level.Load(host)
}
