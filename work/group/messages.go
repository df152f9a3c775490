package group

import (
	"errors"

	"github.com/javelin/javelin/internal/slot/ranks"
)

const (
	// Any receives from any rank, or with any tag.
	Any = ranks.Any
	// Nobody is a rank that takes every message and has sent an empty one, as at a grid's edge.
	Nobody = ranks.Nobody
)

// Status says where a message came from.
type Status struct{ From, Tag int }

// Send sends a copy of values, with a tag of zero or more. It waits only when the caller has
// many messages unread. Those that one Recv could match arrive in the order that they were sent.
func Send[T any](g *Group, to, tag int, values []T) error {
	_, _, err := pass(g, ranks.Call{Name: "Send", To: to, Tag: tag, From: Nobody}, values)
	return err
}

// Recv waits for a message of Ts.
func Recv[T any](g *Group, from, tag int) ([]T, Status, error) {
	return pass[T](g, ranks.Call{Name: "Recv", To: Nobody, From: from, FromTag: tag}, nil)
}

// Sendrecv is Send and then Recv. Its send never waits.
func Sendrecv[T any](g *Group, to, sendTag int, values []T, from, recvTag int) ([]T, Status, error) {
	return pass(g, ranks.Call{Name: "Sendrecv", To: to, Tag: sendTag, From: from, FromTag: recvTag}, values)
}

var errNegativeTag = errors.New("a tag is negative; only a receive may use Any")

// pass makes a call that sends, receives, or does both.
func pass[T any](g *Group, c ranks.Call, values []T) (got []T, from Status, err error) {
	from = Status{Nobody, Any}
	switch {
	case c.To != Nobody && (c.To < 0 || c.To >= g.size):
		err = g.noSuchRank("receiver", c.To)
	case c.From < Nobody || c.From >= g.size:
		err = g.noSuchRank("sender", c.From)
	case c.Tag < 0 || c.FromTag < Any:
		err = errNegativeTag
	case c.To == Nobody:
		values = nil
	}
	if err != nil || c.To == Nobody && c.From == Nobody {
		return nil, from, failed(c.Name, err)
	}
	if c.From != Nobody && g.own.HasPosted() {
		return passBehindPosted(g, c, values)
	}
	a, err := send(g, c, values)
	if err != nil || len(a.Parts) == 0 {
		return nil, from, err
	}
	got, err = decode[T](a.Parts[0])
	return got, Status{a.Rank, a.Tag}, failed(c.Name, err)
}

// passBehindPosted is pass for a rank with open receives, which have the first claim on a message.
func passBehindPosted[T any](g *Group, c ranks.Call, values []T) ([]T, Status, error) {
	sending := c
	sending.From = Nobody
	if _, nobody, err := pass(g, sending, values); err != nil {
		return nil, nobody, err
	}
	r, err := Irecv[T](g, c.From, c.FromTag)
	if err != nil {
		return nil, Status{Nobody, Any}, err
	}
	return r.wait(c.Name)
}
