package ranksim

import (
	"context"
	"iter"

	"github.com/javelin/javelin/internal/jobkind/exchange"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/mail"
	"github.com/javelin/javelin/internal/slot/ranks"
)

// client is a client whose function is rank 0. That runs once, as a coroutine.
type client struct {
	w      *world
	member exchange.Member
	up     []mail.Mail
	down   []mail.Letter

	next   func() (*ranks.Call, bool)
	stop   func()
	answer *ranks.Answer // nil while the function waits, and after its end
	err    error
}

func newClient(w *world) *client {
	c := &client{w: w, member: exchange.Member{Log: limit.RankLog}}
	c.stop = func() {}
	c.reconnect()
	return c
}

// reconnect does nothing to a nil client.
func (c *client) reconnect() {
	if c != nil {
		c.w.hear(mail.Mail{Close: true})
		c.up = []mail.Mail{{Open: &mail.Open{Host: "client"}}}
		c.down = nil
	}
}

func (c *client) appendDue(due []func()) []func() {
	if len(c.up) > 0 {
		due = append(due, c.deliverMail)
	}
	if len(c.down) > 0 {
		due = append(due, c.takeLetter)
	}
	if c.answer != nil {
		due = append(due, c.run)
	}
	return due
}

func (c *client) deliverMail() {
	c.w.hear(c.up[0])
	c.up = c.up[1:]
}

func (c *client) takeLetter() {
	start, answer, err := c.member.Hear(c.down[0])
	c.down = c.down[1:]
	c.err = err
	if answer != nil {
		c.answer = answer
	} else if start != nil {
		c.begin(*start)
	}
	c.flush()
}

func (c *client) begin(start ranks.Start) {
	c.answer = &ranks.Answer{}
	c.next, c.stop = iter.Pull(func(yield func(*ranks.Call) bool) {
		line := func(call *ranks.Call) (ranks.Answer, error) {
			goesOn := yield(call)
			if !goesOn {
				return ranks.Answer{}, context.Canceled
			}
			return *c.answer, nil
		}
		yield(new(c.w.runRank(ranks.With(context.Background(), ranks.NewRank(start, c.w.clock, line)))))
	})
}

func (c *client) run() {
	call, _ := c.next()
	c.member.Call(*call)
	if call.Wait || call.Kind == ranks.Return || call.Kind == ranks.Fail {
		c.answer = nil
	}
	c.flush()
}

func (c *client) flush() {
	if calls := c.member.Flush(); calls != nil {
		c.up = append(c.up, mail.Mail{Calls: calls})
	}
}
