package broker

import (
	"time"

	"github.com/javelin/javelin/deque"
	"github.com/javelin/javelin/internal/lease"
	"github.com/javelin/javelin/internal/limit"
	"github.com/javelin/javelin/internal/link"
	"github.com/javelin/javelin/internal/wire"
)

const (
	// A client is asked for more roots while fewer than this many bytes of them are pending.
	feedBacklog = 16 << 20
	// A job pauses while more than this waits for its client.
	maxUndelivered = 16 << 20
	// deliveryWindow is how many deliveries are sent ahead. Later ones are merged while they wait.
	deliveryWindow = 16
	// maxUsed bounds the set that counts the hosts a job has used.
	maxUsed = 1 << 20
)

// job is a job whose home is this broker. The broker's lock guards it.
type job struct {
	id                          wire.JobID
	owner, run, client, program string
	spec                        wire.Spec
	guests                      map[string]*storedGuest // by platform
	began                       time.Duration

	level    *deque.Level
	posts    map[string]*post // by host ID
	turn     time.Duration    // when it last won its first slot or lost its last
	used     map[string]bool
	progress wire.Progress
	result   []byte
	ended    bool

	// The client's side.
	out         *link.Outbox[wire.ToClient] // nil while the client is away
	awaySince   time.Duration
	fed, told   uint64
	sealed      bool
	deliveries  []*wire.Delivery // that the client hasn't confirmed
	sent        int
	seq         uint64
	undelivered int
	pausedTicks int
	dropped     uint64 // printed bytes that the client hasn't been told are lost
}

// post is a host's place in a job.
type post struct {
	host  *host
	slots int
	// idle slots were hungry at the last two ticks.
	idle, hunger int
	unfit        *wire.Unfit
	retryAt      time.Duration
}

// adoptGuests gives the job those of its run's programs that it lacks.
func (j *job) adoptGuests(c *client) {
	for platform, g := range c.guests {
		if j.run == c.run && !j.ended && j.guests[platform] == nil && len(j.guests) < maxPlatforms {
			j.guests[platform] = g.again()
		}
	}
}

// allot sets the job's slots on a host, which joins the job if it is new to it.
func (j *job) allot(h *host, allot wire.Allot) {
	msg := wire.ToHost{Job: j.id, Allot: &allot}
	if j.posts[h.id] == nil {
		j.posts[h.id] = &post{host: h}
		j.level.AttachRelay(h.id)
		msg.Start = &wire.Start{Spec: j.spec, Guest: j.guests[h.platform].Guest, Run: j.run}
	}
	p := j.posts[h.id]
	p.slots, p.idle, p.hunger = allot.Slots, 0, 0
	h.out.Put(msg)
}

func (j *job) attach(out *link.Outbox[wire.ToClient], received uint64) {
	if j.out != nil {
		j.out.Close()
	}
	j.out, j.told, j.sent = out, 0, len(j.deliveries)
	j.received(received)
	j.sent = 0
}

func (j *job) detach(out *link.Outbox[wire.ToClient], now time.Duration) {
	if j.out == out {
		j.out, j.awaySince = nil, now
	}
}

func (j *job) feed(f *wire.Feed) {
	if f.Seq != j.fed+1 || j.sealed || j.ended {
		return
	}
	for _, root := range f.Roots {
		j.level.Add(root)
	}
	j.fed, j.sealed = f.Seq, f.Last
}

func (j *job) received(seq uint64) {
	for j.sent > 0 && j.deliveries[0].Seq <= seq {
		j.undelivered -= len(j.deliveries[0].Outputs) + len(j.deliveries[0].Failures)
		j.deliveries[0] = nil
		j.deliveries, j.sent = j.deliveries[1:], j.sent-1
	}
}

// queue adds results to the last delivery if that has never been sent.
func (j *job) queue(y lease.Yield) *wire.Delivery {
	n := len(j.deliveries)
	if n <= deliveryWindow || len(j.deliveries[n-1].Outputs)+len(j.deliveries[n-1].Failures) >= limit.Page {
		j.seq++
		j.deliveries = append(j.deliveries, &wire.Delivery{Seq: j.seq})
	}
	d := j.deliveries[len(j.deliveries)-1]
	d.Outputs, d.Failures = append(d.Outputs, y.Outputs...), append(d.Failures, y.Failures...)
	j.undelivered += y.Streamed()
	return d
}

// deliver sends the client what it has room for.
func (j *job) deliver(backlog int) {
	if j.out == nil {
		return
	}
	if j.told < j.fed && backlog < feedBacklog && !j.sealed {
		j.told = j.fed
		j.out.Put(wire.ToClient{Fed: j.fed})
	}
	for ; j.sent < min(len(j.deliveries), deliveryWindow); j.sent++ {
		j.out.Put(wire.ToClient{Delivery: j.deliveries[j.sent]})
	}
}

func (j *job) print(p wire.Printed) {
	p.Dropped += j.dropped
	if j.out != nil && j.out.Offer(wire.ToClient{Printed: &p}, len(p.Text)+64, limit.Printed) {
		j.dropped = 0
	} else {
		j.dropped = p.Dropped + uint64(len(p.Text))
	}
}

func (j *job) paused() bool { return j.undelivered > maxUndelivered }
