package dispatch

import (
	"slices"

	"github.com/javelin/javelin/internal/home"
	"github.com/javelin/javelin/internal/placement"
	"github.com/javelin/javelin/internal/protocol/wire"
)

// maxClients bounds the connections of client programs to one broker.
const maxClients = 1024

// Client is one connection of a client program.
type Client struct {
	home.Client
	d *Dispatcher
	// guests are those that it has sent, one for each platform.
	guests       []wire.Guest
	releaseClaim func()
}

// AddClient admits a client. holder is from home.HolderOf, and isNamed says that its jobs have a name.
func (d *Dispatcher) AddClient(who home.Client, holder string, isNamed bool) (*Client, *wire.Refusal) {
	switch {
	case d.config.Secondary:
		return nil, refuse("secondary", false, "it is a secondary broker, and only primaries take jobs")
	case d.clients.Len() >= maxClients:
		return nil, refuse("clients", false, "it has its limit of %d clients; try again later", maxClients)
	}
	c := &Client{Client: who, d: d, releaseClaim: d.home.Claim(holder, isNamed)}
	d.clients.Add(c)
	return c, nil
}

// Leave notes that the connection has ended. Each of its streams is detached on its own.
func (c *Client) Leave() {
	c.d.clients.Delete(c)
	c.releaseClaim()
}

// AddGuest takes a program that the broker has stored, for all the jobs of the client's run.
func (c *Client) AddGuest(guest wire.Guest) *wire.Refusal {
	isSamePlatform := func(g wire.Guest) bool { return g.Platform == guest.Platform }
	if len(c.guests) == placement.MaxPlatforms || slices.ContainsFunc(c.guests, isSamePlatform) {
		return refuse("guest", true, "a client sends one program for each of at most %d platforms", placement.MaxPlatforms)
	}
	c.guests = append(c.guests, guest)
	for _, j := range c.d.running {
		if own, isOwn := j.role.(*ownJob); isOwn && j.start.Run == c.Run {
			c.giveGuests(own)
		}
	}
	return nil
}

func (c *Client) giveGuests(j *ownJob) {
	for _, guest := range c.guests {
		if !j.hasGuestFor(guest.Platform) && len(j.guests()) < placement.MaxPlatforms {
			j.home.AddGuest(guest)
			j.needChanged()
		}
	}
}

// Open finds, starts or takes over a job, and makes link its stream.
func (c *Client) Open(request *home.Request, link home.ClientLink) home.Greeting {
	d := c.d
	relayed := d.relayedJob(request.ID)
	switch {
	case relayed != nil && relayed.start.Owner != c.ID:
		return home.Greeting{Refusal: refuse("owner", true, "that job is another client's")}
	case relayed != nil && relayed.start.Epoch > request.Epoch:
		return home.Greeting{Refusal: home.RefuseMoved()}
	}
	greeting := d.home.Open(request, link)
	if greeting.Job == nil || greeting.Job.Ended() {
		return greeting
	}
	if greeting.Started {
		if relayed != nil {
			relayed.end()
		}
		d.startJob(greeting.Job, request)
	}

	j := d.ownJob(greeting.Job.ID)
	c.giveGuests(j)
	j.kind.Link(c.Name)
	j.Flush()
	d.mustDivide = true
	return greeting
}

func (d *Dispatcher) startJob(h *home.Job, request *home.Request) {
	j, _ := d.runJob(h, nil) // only reading the journal can fail
	j.hasGranted = request.Carry != nil || h.Mark.Class != ""
	// Until its first tick a short list gets only the slots that it can use, so that it doesn't trouble every host.
	// A job of ranks keeps to those for favouritesLead.
	if j.traits.Quorum == 1 && !request.Spec.Pool {
		j.placed.Most = max(request.Leaves, 0)
	}
}

// FromClient takes in a message from a job's stream. After an error the stream must be closed.
func (d *Dispatcher) FromClient(h *home.Job, link home.ClientLink, msg wire.FromClient) error {
	rest, err := h.FromClient(link, msg)
	if err != nil || h.Ended() {
		return err
	}
	j := d.ownJob(h.ID)
	j.kind.FromClient(rest)
	j.Flush()
	return nil
}

// Detach notes that a job's stream has broken. The job waits for another.
func (d *Dispatcher) Detach(h *home.Job, link home.ClientLink) {
	wasAttached := h.Detach(link)
	if wasAttached && !h.Ended() {
		j := d.ownJob(h.ID)
		j.kind.Link("")
		j.Flush()
	}
}
