package roster

import (
	"errors"
	"slices"

	"github.com/javelin/javelin/bns"
	"github.com/javelin/javelin/internal/protocol/wire"
)

// standing is what the name servers have said to a broker in this run. It is passive.
type standing struct {
	// proven says that an earlier run was accepted at the same address.
	proven bool

	latest   map[string]error // by name server
	accepted bool             // whether any name server has accepted the broker in this run
	// alone says that the broker has carried on with no name server.
	alone bool
}

// judge sums up the latest replies. The cause is nil while one server accepts
// the broker or has yet to reply, and fatal if the broker should stop.
func (s *standing) judge(servers []string) (fatal bool, cause error) {
	var refusal, outage error
	for _, server := range servers {
		err := s.latest[server]
		_, refused := errors.AsType[*wire.Refusal](err)
		switch {
		case err == nil:
			return false, nil
		case refused && bns.IsFinal(err):
			refusal = err
		case outage == nil || bns.IsFinal(outage):
			outage = err
		}
	}
	cause = refusal
	if cause == nil {
		cause = outage
	}
	if !bns.IsFinal(cause) {
		s.alone = true
		return false, cause
	}
	// A broker that members may be using stays up.
	return !s.accepted && (!s.alone || !s.proven), cause
}

// revise returns the brokers to believe in after a name server's answer.
func revise(old []wire.Listing, answer wire.Answer) []wire.Listing {
	if !answer.Registered.Partial {
		return answer.Brokers
	}
	unmentioned := slices.DeleteFunc(slices.Clone(old), func(l wire.Listing) bool {
		return slices.ContainsFunc(answer.Brokers, func(fresh wire.Listing) bool { return fresh.Address == l.Address })
	})
	return append(unmentioned, answer.Brokers...)
}
