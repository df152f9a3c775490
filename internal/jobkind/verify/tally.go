package verify

import "slices"

// voter is how one host has voted in a ballot.
type voter struct {
	vote              // its first vote
	count        int  // how many times it has voted
	inconsistent bool // it has given different answers
}

// always reports whether v has given this answer every time.
func (v voter) always(answer *claim) bool { return v.claim == answer && !v.inconsistent }

// tally sums up a ballot's votes.
type tally struct {
	leading    *claim  // the answer that most hosts have given every time, or nil if no host has kept to one
	agreeing   []voter // the hosts that have given the leading answer every time
	dissenting []voter // all other hosts that have voted

	agreeingVotes int // the votes of the agreeing hosts, with their repeats
	confirmed     int // how many of the agreeing hosts have made all their repeats
	inconsistent  int // how many of the dissenting hosts have given different answers
}

func (t tally) disputed() bool { return len(t.dissenting) > 0 }

// hosts counts the hosts that have voted.
func (t tally) hosts() int { return len(t.agreeing) + len(t.dissenting) }

// voters sums up b's votes by host, in the order of the hosts' first votes.
func (b *ballot) voters() []voter {
	var all []voter
	for _, v := range b.votes {
		i := slices.IndexFunc(all, func(known voter) bool { return known.by.ID == v.by.ID })
		if i < 0 {
			all = append(all, voter{vote: v, count: 1})
			continue
		}
		all[i].count++
		if all[i].claim != v.claim {
			all[i].inconsistent = true
		}
	}
	return all
}

func (b *ballot) tally() tally {
	voters := b.voters()
	t := tally{leading: leadingAnswer(b.answers, voters)}
	for _, v := range voters {
		if v.always(t.leading) {
			t.agreeing = append(t.agreeing, v)
			t.agreeingVotes += v.count
			if v.count >= repeats {
				t.confirmed++
			}
		} else {
			t.dissenting = append(t.dissenting, v)
			if v.inconsistent {
				t.inconsistent++
			}
		}
	}
	return t
}

// leadingAnswer returns the answer that most voters have given every time. In a tie, the earliest leads.
func leadingAnswer(answers []*claim, voters []voter) *claim {
	var leading *claim
	most := 0
	for _, answer := range answers {
		n := 0
		for _, v := range voters {
			if v.always(answer) {
				n++
			}
		}
		if n > most {
			leading = answer
			most = n
		}
	}
	return leading
}
