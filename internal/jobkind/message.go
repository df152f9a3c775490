package jobkind

import (
	"github.com/javelin/javelin/internal/jobkind/exchange"
	"github.com/javelin/javelin/internal/jobkind/verify"
	"github.com/javelin/javelin/internal/protocol/wire"
)

// Message is a child's message, with its costly parts worked out ahead of the broker's lock.
type Message struct {
	wire.FromHost
	// claim is the Report, decoded and hashed, if the job is verified.
	claim *verify.Parsed
}

// Reader does the decoding and hashing that one job's home needs. It has no state, so any goroutine may use it.
// The zero value does none, which suits a lending broker. A Kind does for itself what a Reader has left undone.
type Reader struct{ claims, calls bool }

// ReaderFor returns the Reader of a job's home.
func ReaderFor(s *wire.Spec) Reader {
	return Reader{claims: s.Verify != nil, calls: s.Job.Ranks > 0 && !s.Offices}
}

// FromChild prepares a child's message.
func (r Reader) FromChild(msg wire.FromHost) Message {
	prepared := Message{FromHost: msg}
	if r.claims && msg.Report != nil {
		prepared.claim = new(verify.Read(*msg.Report))
	}
	if r.calls && msg.Mail != nil {
		for i := range msg.Mail.Calls {
			exchange.Prepare(&msg.Mail.Calls[i])
		}
	}
	return prepared
}

// FromClient prepares a client's message, in place.
func (r Reader) FromClient(msg *wire.FromClient) {
	if r.calls && msg.Call != nil {
		exchange.Prepare(msg.Call)
	}
}
