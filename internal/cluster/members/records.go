package members

import "github.com/javelin/javelin/internal/protocol/membership"

// The records travel between servers, so package membership defines them.
type (
	// Rules is what the operator and the brokers have decided.
	Rules = membership.Rules
	// Terms describe an invite.
	Terms = membership.Terms
	// Invites are in order of role and name.
	Invites = membership.Invites
	// Entry is one key's use of one invite.
	Entry = membership.Entry
	// Verdict bars a member, or lets it back in.
	Verdict = membership.Verdict
	// Verdicts has each member's latest ban and latest revocation, in order.
	Verdicts = membership.Verdicts
)

// MaxRevocations bounds the revocations in a network's rules.
const MaxRevocations = membership.MaxRevocations
