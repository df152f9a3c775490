package broker

import (
	"slices"
	"time"

	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/plain"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/transport/identity"
	"github.com/javelin/javelin/internal/ui/timeline"
)

const (
	// recentJobs is how many ended jobs the dashboard can still show.
	recentJobs = 10
	// relayedHosts is how many of its hosts a lending broker puts on a job's timeline.
	relayedHosts = 512
	shownErrors  = 5
)

// ended is what is shown of a job that is over.
type ended struct {
	status wire.JobStatus
	line   *timeline.Timeline
	age    time.Duration
}

// age is the time on a job's timeline, which starts again with its home.
func (b *Broker) age(j *job) time.Duration { return b.now() - j.home.since }

func (b *Broker) hearActivity(j *job, p *post, all []wire.Activity) {
	for _, a := range all {
		if !p.child.lender {
			a.Host = p.child.name
		} else if a.Host = plain.Line(a.Host, 80); !p.shown[a.Host] {
			if p.shown == nil {
				p.shown = map[string]bool{}
			}
			if len(p.shown) >= relayedHosts {
				continue
			}
			p.shown[a.Host] = true
		}
		a.Events = a.Events[:min(len(a.Events), timeline.MaxEvents)]
		b.noteActivity(j, a)
	}
}

func (b *Broker) noteActivity(j *job, a wire.Activity) {
	r := j.relay
	switch {
	case j.home != nil && a.Left:
		j.home.line.Leave(a.Host, a.Held, b.age(j))
	case j.home != nil:
		j.home.line.Add(a.Host, a.Events, b.age(j))
	case (r.shown[a.Host] || len(r.shown) < relayedHosts) && r.events < 16*timeline.MaxEvents:
		// Dated by this broker's clock until they are sent on.
		for i := range a.Events {
			a.Events[i].Ago -= b.now()
		}
		r.shown[a.Host], r.activity, r.events = true, append(r.activity, a), r.events+1+len(a.Events)
	}
}

// sendActivity passes on a relay's events in one message.
func (b *Broker) sendActivity(j *job) {
	r := j.relay
	if len(r.activity) == 0 || r.up == nil {
		return
	}
	for _, a := range r.activity {
		for i := range a.Events {
			a.Events[i].Ago += b.now()
		}
	}
	j.tellParent(wire.FromHost{Activity: r.activity})
	r.activity, r.events = nil, 0
}

// noteActivityEnds ends the rows of a child that has gone, and of the hosts that it lent.
func (b *Broker) noteActivityEnds(j *job, p *post) {
	if !p.child.lender {
		held, _ := j.level.Load(p.child.id)
		b.noteActivity(j, wire.Activity{Host: p.child.name, Left: true, Held: held > 0})
	}
	for host := range p.shown {
		b.noteActivity(j, wire.Activity{Host: host, Left: true})
	}
}

func (h *home) noteFailures(encoded []byte) {
	for len(encoded) > 0 {
		f, rest, err := frame.Next[lease.Failure](encoded)
		if encoded = rest; err != nil {
			return
		}
		h.noteFailure(f)
	}
}

func (h *home) noteFailure(f lease.Failure) {
	if h.failures++; len(h.errors) == shownErrors {
		h.errors = slices.Clone(h.errors[1:]) // a status may still have the old ones
	}
	h.errors = append(h.errors, wire.PieceError{Piece: plain.Line(f.Piece, 200), Host: plain.Line(f.Host, 80), Cause: plain.Line(f.Cause, 500)})
}

// remember keeps a job that has just ended for the dashboard.
func (b *Broker) remember(j *job, outcome string) {
	status := b.jobStatus(j)
	status.State, status.Reason, status.Hosts = outcome, "", len(j.used)
	if len(b.recent) == recentJobs {
		b.recent = slices.Delete(b.recent, 0, 1)
	}
	b.recent, j.home.line = append(b.recent, ended{status, j.home.line, b.age(j)}), &timeline.Timeline{}
}

// timelineOf returns nil for a job that has none here, or that is another client's.
func (b *Broker) timelineOf(q wire.TimelineQuery, asker identity.Peer) *timeline.View {
	b.mu.Lock()
	defer b.mu.Unlock()
	may := func(owner string) bool { return asker.Role == identity.Broker || asker.ID == owner }
	if j := b.job(q.Job); j != nil && j.home != nil && may(j.start.Owner) {
		return j.home.line.View(q.First, q.Most, b.age(j))
	}
	for _, e := range slices.Backward(b.recent) {
		if e.status.ID == string(q.Job) && may(e.status.Owner) {
			return e.line.View(q.First, q.Most, e.age)
		}
	}
	return nil
}
