package bns

import (
	"context"
	"sync"
	"time"

	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/transport/identity"
	"github.com/javelin/javelin/internal/transport/link"
)

const (
	// slowAfter is how long a silent broker or name service holds up the others.
	slowAfter = 2 * time.Second
	// lookupLingers is how long a look-up may outlast a welcome. Its answer
	// is how a member that keeps its broker hears of new name servers.
	lookupLingers = 200 * time.Millisecond
)

// Join says hello to the fastest of a few brokers that will have this member:
// any with room for a host's hello, and a primary for any other. The one it last
// joined comes first. It needs no BNS if a broker that it remembers answers.
func (c *Client) Join(ctx context.Context, hello *wire.Hello) (*link.Conn, wire.Welcome, error) {
	s := search{primary: hello.Host == nil, last: c.Broker(), remembered: c.book.brokers(), failures: map[string]error{}}
	if s.primary && c.book.isSecondary(s.last) {
		s.last = ""
	}
	j := &joining{client: c, hello: hello, outcomes: make(chan outcome, maxTried), lookups: make(chan lookup, 1)}
	j.ctx, j.stop = context.WithCancel(ctx)
	defer j.close()
	j.workers.Go(func() {
		answer, err := c.Ask(j.ctx, &wire.Query{Lookup: &wire.Lookup{Primary: s.primary}})
		j.lookups <- lookup{answer.Brokers, err}
	})
	won, err := j.run(&s)
	if err != nil {
		return nil, wire.Welcome{}, err
	}
	c.Prefer(won.address)
	if !s.lookedUp {
		select {
		case <-j.lookups:
		case <-time.After(lookupLingers):
		}
	}
	return won.conn, won.welcome, nil
}

// joining is the I/O of one Join. It dials brokers at once, but says hello to
// one at a time unless that is slow, since each broker that hears a hello makes room.
type joining struct {
	client  *Client
	hello   *wire.Hello
	ctx     context.Context
	stop    context.CancelFunc
	workers sync.WaitGroup
	// outcomes has room for every broker's latest outcome, so no worker blocks.
	outcomes chan outcome
	lookups  chan lookup

	dialed   []outcome // waiting for their hello
	greeting string    // the broker whose turn it is
}

type lookup struct {
	brokers []wire.Listing
	err     error
}

// outcome is the result of dialing a broker, or of greeting it.
type outcome struct {
	address string
	conn    *link.Conn
	greeted bool
	welcome wire.Welcome
	err     error
}

func (j *joining) run(s *search) (outcome, error) {
	slow := time.NewTimer(slowAfter)
	defer slow.Stop()
	var turnEnds <-chan time.Time
	for {
		for _, address := range s.next() {
			j.workers.Go(func() { j.dial(address) })
		}
		if s.exhausted() {
			return outcome{}, s.failure()
		}
		if j.greeting == "" && len(j.dialed) > 0 {
			o := j.dialed[0]
			j.dialed = j.dialed[1:]
			j.greeting = o.address
			turnEnds = time.After(slowAfter)
			j.workers.Go(func() { j.greet(o) })
		}
		select {
		case <-slow.C:
			s.slow = true
		case <-turnEnds:
			j.greeting = ""
		case l := <-j.lookups:
			s.offered(l.brokers, l.err)
		case o := <-j.outcomes:
			if o.address == j.greeting {
				j.greeting = ""
			}
			switch {
			case o.err != nil:
				s.failed(o.address, o.err, o.welcome.Others)
			case o.greeted:
				return o, nil
			default:
				j.dialed = append(j.dialed, o)
			}
		}
	}
}

func (j *joining) dial(address string) {
	conn, err := j.client.currentRoute().Dial(j.ctx, address, j.client.Member.DialTLS(identity.Broker))
	j.outcomes <- outcome{address: address, conn: conn, err: err}
}

func (j *joining) greet(o outcome) {
	o.greeted = true
	o.welcome, o.err = j.client.greet(j.ctx, o.conn, o.address, j.hello)
	j.outcomes <- o
}

// close hangs up on every broker but the one whose outcome run returned.
func (j *joining) close() {
	j.stop()
	j.workers.Wait()
	for len(j.outcomes) > 0 {
		j.dialed = append(j.dialed, <-j.outcomes)
	}
	for _, loser := range j.dialed {
		if loser.conn != nil {
			_ = loser.conn.Close()
		}
	}
}
