package office

import (
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/protocol/mail"
	"github.com/javelin/javelin/internal/slot/ranks"
)

// Clerk stands between a seat's ranks and its host. It keeps the office that the home has last opened for the seat.
// While there is none, as with a home of release 1, calls and letters just pass. Its zero value is ready.
type Clerk struct {
	// NeverRestores says that the ranks' program can't call Restore, and so needs no preludes.
	NeverRestores bool

	office  *Office
	letters []ranks.Letter
	calls   []ranks.Call
}

// Turn is what a seat must do after a Flush.
type Turn struct {
	// Letters are for its ranks, and Calls for its host.
	Letters []ranks.Letter
	Calls   []ranks.Call
	// Idle, unless nil, is for the host to send if nothing comes for a moment.
	Idle *Idle
	// WantsNews says that a rank is polling.
	WantsNews bool
	// Logs is about how many bytes the office keeps for ranks that may run again.
	Logs int
}

// HasOffice reports whether calls may be answered with no word from the host.
func (c *Clerk) HasOffice() bool { return c.office != nil }

// Call takes the calls of the seat's ranks.
func (c *Clerk) Call(calls []ranks.Call) {
	if c.office == nil {
		c.calls = append(c.calls, calls...)
		return
	}
	for i := range calls {
		c.office.Call(&calls[i])
	}
}

// Hear takes a letter from the host.
func (c *Clerk) Hear(l ranks.Letter) {
	packet, isPacket := l.Packet()
	switch {
	case !l.IsForOffice():
		if l.Reset {
			c.office = nil
		}
		c.letters = append(c.letters, l)
	case isPacket && c.office != nil:
		c.office.Receive(packet)
	case len(l.Answer.Parts) == 1:
		c.obey(l.Answer.Parts[0])
	}
}

func (c *Clerk) obey(encoded []byte) {
	order, _, err := frame.Next[mail.Order](encoded)
	switch {
	case order.Open != nil:
		c.office = New(*order.Open)
		c.office.keepsNoPreludes = c.NeverRestores
		c.letters = append(c.letters, ranks.Letter{Reset: true})
	case c.office == nil:
	case err != nil:
		c.office.fail("a slot can't read its broker's order: " + err.Error())
	default:
		c.office.Obey(order)
	}
}

// Flush returns what is to be done.
func (c *Clerk) Flush(now time.Duration) Turn {
	turn := Turn{Letters: c.letters, Calls: c.calls}
	c.letters = nil
	c.calls = nil
	if c.office == nil {
		return turn
	}
	e := c.office.Flush(now)
	turn.WantsNews = e.Polled
	turn.Logs = c.office.inPrelude
	if !c.office.dropsLogs {
		turn.Logs += c.office.logged
	}
	if turn.Letters == nil {
		turn.Letters = e.Letters
	} else {
		turn.Letters = append(turn.Letters, e.Letters...)
	}
	for i := range e.Notes {
		turn.Calls = append(turn.Calls, noting(c.office.Office, &e.Notes[i]))
	}
	for i := range e.Packets {
		turn.Calls = append(turn.Calls, e.Packets[i].Call())
	}
	if e.IsUrgent {
		turn.Calls = append(turn.Calls, e.Idle.Call())
	} else {
		turn.Idle = e.Idle
	}
	return turn
}

func noting(from mail.Office, note *mail.Note) ranks.Call {
	return ranks.Call{Kind: mail.Noting, Token: uint64(from), Parts: [][]byte{encode(note)}}
}

// OrderLetter returns the letter that takes an order to a seat's clerk.
func OrderLetter(order *mail.Order) ranks.Letter {
	return ranks.Letter{Answer: &ranks.Answer{Parts: [][]byte{encode(order)}}}
}

func encode[T mail.Note | mail.Order](message *T) []byte {
	encoded, err := cbor.Marshal(message)
	if err != nil {
		panic(err) // these types always encode
	}
	return encoded
}
