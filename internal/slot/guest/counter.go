package guest

import (
	"sync"
	"time"

	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/slot/office"
	"github.com/javelin/javelin/internal/slot/ranks"
)

const (
	// listenEvery is the longest that a seat whose ranks are making calls goes without asking for letters.
	listenEvery = 2 * time.Millisecond
	// tendEvery is that for one whose rank computes, where a timer can interrupt it. Other ranks may need the
	// office meanwhile, to get their messages again after a fault.
	tendEvery = 100 * time.Millisecond
	// postCalls bounds the calls of one post.
	postCalls = 4096
)

// counter is the loop between a seat's clerk and the host.
type counter struct {
	*server
	headroom *headroom // nil under wasm, where a ballast would take real memory

	mu      sync.Mutex
	clerk   office.Clerk
	letters []ranks.Letter // for the seat's ranks
	heardAt time.Duration  // when the host last replied
	// hostRoutes is as in the latest reply.
	hostRoutes bool
	isTended   bool
	isOver     bool
}

// openCounter returns when the seat has had its first letter.
func openCounter(s seat) *counter {
	c := &counter{server: s.server, clerk: office.Clerk{NeverRestores: s.neverRestores}}
	if s.Alarm != nil {
		c.headroom = newHeadroom(s.memory)
	}
	c.ask(&Post{Memory: s.memory, Wait: true})
	return c
}

// close stops the timer, at its next turn.
func (c *counter) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.isOver = true
	c.headroom.allowFor(0)
}

// serve takes the ranks' calls, and returns their letters. If they are idle it waits for some.
// ok is false once the slot has other work.
func (c *counter) serve(calls []ranks.Call, idle bool) (letters []ranks.Letter, ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.clerk.Call(calls)
	for mayListen := true; !c.isOver; mayListen = false {
		now := c.Now()
		turn := c.flush(now)
		switch {
		case idle && len(c.letters) == 0:
			c.await(turn)
		case mayListen && (turn.WantsNews || now-c.heardAt > listenEvery):
			c.ask(&Post{Calls: c.postAllButLast(turn.Calls)})
		case c.canTell() || len(turn.Calls) == 0:
			c.pass(c.postAllButLast(turn.Calls))
			return c.takeLetters(), true
		default:
			c.ask(&Post{Calls: c.postAllButLast(turn.Calls)})
		}
	}
	return nil, false
}

func (c *counter) flush(now time.Duration) office.Turn {
	turn := c.clerk.Flush(now)
	c.letters = append(c.letters, turn.Letters...)
	c.headroom.allowFor(turn.Logs)
	return turn
}

func (c *counter) takeLetters() []ranks.Letter {
	if !c.isTended && c.hostRoutes && c.Alarm != nil && c.clerk.HasOffice() {
		c.isTended = true
		c.Alarm(tendEvery, c.tend)
	}
	letters := c.letters
	c.letters = nil
	return letters
}

// await sends a turn's calls, and waits for a letter.
func (c *counter) await(turn office.Turn) {
	if turn.Idle != nil && !c.hostRoutes {
		turn.Calls = append(turn.Calls, turn.Idle.Call())
		turn.Idle = nil
	}
	before := c.heardAt
	last := c.postAllButLast(turn.Calls)
	// A reply to an earlier post may have brought the letter already.
	c.ask(&Post{Calls: last, Wait: c.heardAt == before, Idle: turn.Idle})
}

// postAllButLast sends calls a page at a time, so that the first are on their way while the next are written.
func (c *counter) postAllButLast(calls []ranks.Call) (last []ranks.Call) {
	first := 0
	size := 0
	for i, call := range calls {
		if size >= limit.Page || i-first == postCalls {
			c.pass(calls[first:i])
			first = i
			size = 0
		}
		size += ranks.Size(call.Parts...)
	}
	return calls[first:]
}

func (c *counter) canTell() bool { return c.hostRoutes && c.Tell != nil }

// pass sends calls, and needs no reply.
func (c *counter) pass(calls []ranks.Call) {
	switch {
	case len(calls) == 0:
	case c.canTell():
		c.tell(&Post{Calls: calls, OneWay: true, MayBeBrief: true})
	default:
		c.ask(&Post{Calls: calls})
	}
}

func (c *counter) tell(post *Post) {
	c.talking.Lock()
	defer c.talking.Unlock()
	if !c.abandoned.Load() {
		c.Tell(&Call{Aside: &Aside{Post: post}, Within: true}) // the next call with a reply notices a host that is gone
	}
}

// ask sends a post, and gives the clerk the letters of its reply.
func (c *counter) ask(post *Post) {
	post.MayBeBrief = c.hostRoutes
	reply, err := c.interject(&Aside{Post: post})
	c.isOver = c.isOver || err != nil
	c.hostRoutes = reply.Routes
	c.heardAt = max(c.Now(), c.heardAt+1) // it must differ, however coarse the clock
	for _, letter := range reply.Letters {
		c.clerk.Hear(letter)
	}
}

// tend serves the office while a rank computes.
func (c *counter) tend() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.isOver {
		return
	}
	if c.Now()-c.heardAt >= tendEvery/2 {
		c.ask(&Post{InRank: true})
		c.pass(c.postAllButLast(c.flush(c.Now()).Calls))
	}
	c.Alarm(tendEvery, c.tend)
}
