package membership

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"
)

// These limits keep the list of verdicts within one message.
const (
	// Past MaxRevocations a new revocation is refused, since none ever lapses.
	MaxRevocations = 50_000
	// Past maxBans the oldest bans lapse.
	maxBans = 50_000
)

// Verdict bars a member, or lets it back in.
type Verdict struct {
	Member string `json:"member" cbor:"1,keyasint"`
	// Ban marks a broker's verdict on a host that it caught. Any other is the operator's.
	Ban    bool `json:"ban,omitempty" cbor:"2,keyasint,omitempty"`
	Lifted bool `json:"lifted,omitempty" cbor:"3,keyasint,omitempty"`
	// Broker says that the member is a broker, so that others must not call on it.
	Broker bool  `json:"broker,omitempty" cbor:"4,keyasint,omitempty"`
	At     int64 `json:"at" cbor:"5,keyasint"` // Unix nanoseconds
}

// Verdicts has each member's latest ban and latest revocation, in order.
type Verdicts []Verdict

func compareVerdicts(a, b Verdict) int {
	if a.Member != b.Member || a.Ban == b.Ban {
		return cmp.Compare(a.Member, b.Member)
	}
	if a.Ban {
		return 1
	}
	return -1
}

func (list Verdicts) find(member string, ban bool) (Verdict, bool) {
	if i, found := slices.BinarySearchFunc(list, Verdict{Member: member, Ban: ban}, compareVerdicts); found {
		return list[i], true
	}
	return Verdict{}, false
}

// Stands reports whether a member has a ban that hasn't been lifted or, if ban is false, such a revocation.
func (list Verdicts) Stands(member string, ban bool) bool {
	v, found := list.find(member, ban)
	return found && !v.Lifted
}

// Covers reports whether list has v, or something later.
func (list Verdicts) Covers(v Verdict) bool {
	old, found := list.find(v.Member, v.Ban)
	return found && old.At >= v.At
}

// Dated returns v so that it supersedes what list has, even if that came from a clock that is ahead.
func (list Verdicts) Dated(v Verdict, now time.Time) Verdict {
	old, _ := list.find(v.Member, v.Ban)
	v.At = max(now.UnixNano(), old.At+1)
	return v
}

// With returns a copy of the list, with any of the other verdicts that it lacks or has in an older version.
func (list Verdicts) With(others ...Verdict) Verdicts {
	all := slices.Concat(list, others)
	slices.SortStableFunc(all, func(a, b Verdict) int { return cmp.Or(compareVerdicts(a, b), cmp.Compare(b.At, a.At)) })
	all = slices.CompactFunc(all, func(a, b Verdict) bool { return compareVerdicts(a, b) == 0 })
	var times []int64
	for _, v := range all {
		if v.Ban {
			times = append(times, v.At)
		}
	}
	if len(times) <= maxBans {
		return all
	}
	slices.Sort(times)
	return slices.DeleteFunc(all, func(v Verdict) bool { return v.Ban && v.At <= times[len(times)-maxBans-1] })
}

// Check says why a member is barred.
func (list Verdicts) Check(p Peer) error {
	switch {
	case list.Stands(p.ID, false):
		return errors.New("the network's operator has revoked this member; ask them to take that back")
	case p.Role == Host && list.Stands(p.ID, true):
		return fmt.Errorf("this host is banned, because it returned results that other hosts found wrong; check its hardware, and ask the operator for `javelin revoke --undo %s`", p.ID)
	}
	return nil
}

// Brokers lists the IDs of the brokers that stand revoked.
func (list Verdicts) Brokers() (ids []string) {
	for _, v := range list {
		if v.Broker && !v.Ban && !v.Lifted {
			ids = append(ids, v.Member)
		}
	}
	return ids
}

// Revocations counts the operator's verdicts, including those that have been lifted.
func (list Verdicts) Revocations() (n int) {
	for _, v := range list {
		if !v.Ban {
			n++
		}
	}
	return n
}
