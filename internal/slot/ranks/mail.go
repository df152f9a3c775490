// Package ranks runs a group's ranks, and defines their mail with the job's home.
//
// A slot that holds one of such a job's pieces is a seat, and the home gives it any
// number of ranks. Each run of a rank has a token. Its calls reach the home in order,
// or else its seat is closed; so they need no numbers.
package ranks

import "github.com/javelin/javelin/internal/protocol/mail"

// The messages between ranks and their home are part of the protocol, so package mail defines them.
type (
	// Kind is what the home does with a call.
	Kind = mail.Kind
	// Call is one call of a rank.
	Call = mail.Call
	// Answer ends a call.
	Answer = mail.Answer
	// Mail goes from a seat to the home.
	Mail = mail.Mail
	// Open describes a seat.
	Open = mail.Open
	// Letter goes from the home to a seat.
	Letter = mail.Letter
	// Start runs a rank from its beginning.
	Start = mail.Start
	// Pattern is what one receive or probe takes.
	Pattern = mail.Pattern
)

// The special peers and tag.
const (
	Any    = mail.Any
	Nobody = mail.Nobody
	OwnTag = mail.OwnTag
)

// The kinds of call.
const (
	Message    = mail.Message
	ToRoot     = mail.ToRoot
	FromRoot   = mail.FromRoot
	Scatter    = mail.Scatter
	ToAll      = mail.ToAll
	AllToAll   = mail.AllToAll
	Split      = mail.Split
	Checkpoint = mail.Checkpoint
	Restore    = mail.Restore
	Clock      = mail.Clock
	Return     = mail.Return
	Fail       = mail.Fail
	Match      = mail.Match
)

const (
	// MaxUnread is how much of a rank's messages may be unread before its sends wait.
	MaxUnread = 16 << 20
	// mostExcused is how many open receives let a rank send more than that.
	mostExcused = 15
	// MaxGroups bounds a job's sub-groups.
	MaxGroups = 1 << 16
	// MaxPosted bounds one rank's open receives.
	MaxPosted = 4096
)

// MayBeUnread is MaxUnread for a send that waits. Two ranks that post their receives, send, and then wait would each
// wait for the other to read. So each open receive lets its rank be one more message of any size ahead.
func MayBeUnread(c *Call) int { return MaxUnread * (1 + min(max(c.Posted, 0), mostExcused)) }

// overhead is charged for each call, message and part, so that empty ones count too.
const overhead = 64

// Size is the memory that parts are charged for.
func Size(parts ...[]byte) int {
	size := overhead
	for _, part := range parts {
		size += overhead + len(part)
	}
	return size
}

// LetterSize is the memory that a letter is charged for.
func LetterSize(l Letter) int {
	if l.Answer == nil {
		return Size()
	}
	return Size(l.Answer.Parts...)
}
