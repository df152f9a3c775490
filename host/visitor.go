package host

import (
	"errors"

	"github.com/javelin/javelin/bns"
	"github.com/javelin/javelin/internal/protocol/wire"
)

// visitorsWords replace refusals, by their reasons. The originals speak of flags, files and commands, which a
// browser's visitor doesn't have.
var visitorsWords = map[string]string{
	"full":  "this server has all the volunteers that it takes; leave the page open, and it joins when there is room",
	"rate":  "too many volunteers have joined just now; leave the page open, and it joins in its turn",
	"clone": "another browser is using this one's identity; close the page there, or clear this site's data here",
	wire.ReasonBarred: "the network's operator has revoked this browser, or its results were found wrong; " +
		"if that is a mistake, ask the operator to let it back in",
	wire.ReasonExpired: "this browser's pass has run out, and the network can't renew it at the moment; try again later",
}

// ExplainToVisitor words a failure to enrol or to join for a browser's visitor, with what they can do.
// It passes on nothing of the error's own text, which may have the server's inner addresses and folders.
func ExplainToVisitor(err error) string {
	refusal, refused := errors.AsType[*wire.Refusal](err)
	switch {
	case refused && visitorsWords[refusal.Reason] != "":
		return visitorsWords[refusal.Reason]
	case bns.IsFinal(err):
		return "the network doesn't accept volunteers from this page; tell its operator"
	default:
		return "the network can't take volunteers at the moment; try again later, and tell its operator if that lasts"
	}
}

// explain words a failure to join for the volunteer.
func (h *Host) explain(err error) string {
	if !h.config.Browser {
		return err.Error()
	}
	if wire.RefusedFor(err, wire.ReasonBarred) {
		return ExplainToVisitor(err) + ", by its id " + h.names.Member.ID
	}
	return ExplainToVisitor(err)
}
