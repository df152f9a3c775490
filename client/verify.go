package client

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/javelin/javelin/internal/protocol/limit"
)

// Verification is how a job's hosts are checked: [SpotChecks], or a [Quorum]. The zero
// value trusts them. A verified job must be deterministic, and have no ranks or named resources.
//
// Hosts check each other's splits, leaves and joins. They must be of one platform,
// unless the result type R has a method Equal(R) bool, which then decides.
type Verification string

// SpotChecks repeats all the work of a new host, and as little as a thirty-second of a proven one's.
const SpotChecks Verification = "spot"

// Quorum has every step made by that many hosts, at least two, who must agree.
func Quorum(hosts int) Verification { return Verification(strconv.Itoa(hosts)) }

// Verify chooses a job's verification, in place of the -verify flag.
func Verify(v Verification) Option { return func(o *options) { o.verify = v } }

// ErrDoubtful comes with the results of a job under spot checks, if a host was
// caught when some of its work could no longer be undone.
var ErrDoubtful = errors.New("the results may be wrong")

// quorum is zero for no verification.
func (v Verification) quorum() (int, error) {
	n, _ := strconv.Atoi(string(v)) // zero for a word
	switch {
	case v == "":
		return 0, nil
	case v == SpotChecks:
		return 2, nil
	case n >= 2 && n <= limit.Quorum:
		return n, nil
	}
	return 0, fmt.Errorf("there is no verification %q; use spot, or a quorum of 2 to %d hosts, as in -verify 2",
		string(v), limit.Quorum)
}

func (s *submission) checkVerification() error {
	quorum, err := s.verify.quorum()
	if quorum > 0 && (s.job.Ranks > 0 || len(s.job.Resources) > 0) {
		return errors.New("a job with ranks or named resources can't be verified, since its steps depend on timing; " +
			`leave -verify out, or give this job client.Verify("")`)
	}
	return err
}

// doubtful accepts a nil ending.
func (e *ending) doubtful() error {
	if e == nil || e.doubt == "" {
		return nil
	}
	return fmt.Errorf("%w: %s; run the job again, with a quorum to be sure", ErrDoubtful, e.doubt)
}
