package placement

import "github.com/javelin/javelin/internal/ordered"

// hostSet is a set of hosts that remembers which jobs fit none of them. So a job that waits
// for a kind of host that isn't there costs one search, and not one at each division.
type hostSet struct {
	ordered.Set[*Host]
	// noneFits has the job's count of fitChanges at the search that failed.
	noneFits map[*Job]int
	// cursor is where the last search ended. The next starts there, past the hosts that didn't fit.
	cursor int
	// needsRoom says that a job fits only the hosts that have enough free slots for one of its own.
	needsRoom bool
}

func (s *hostSet) fits(j *Job, h *Host) bool {
	return j.fits(h) && (!s.needsRoom || h.free >= j.need.width())
}

func (s *hostSet) add(h *Host) {
	if s.Has(h) {
		return
	}
	s.Add(h)
	s.reconsider(h)
}

// reconsider is for a host that more jobs may fit than before.
func (s *hostSet) reconsider(h *Host) {
	for j := range s.noneFits {
		if s.fits(j, h) {
			delete(s.noneFits, j)
		}
	}
}

func (s *hostSet) set(h *Host, isIn bool) {
	if isIn {
		s.add(h)
	} else {
		s.Delete(h)
	}
}

// find returns a host other than except that the job fits, or nil.
func (s *hostSet) find(j *Job, except *Host) *Host {
	hosts := s.Keys()
	if len(hosts) == 0 {
		return nil
	}
	if changes, failed := s.noneFits[j]; failed && changes == j.fitChanges {
		return nil
	}
	someFit := false
	for i := range hosts {
		place := (s.cursor + i) % len(hosts)
		if !s.fits(j, hosts[place]) {
			continue
		}
		if hosts[place] != except {
			s.cursor = place
			return hosts[place]
		}
		someFit = true
	}
	if !someFit {
		if s.noneFits == nil {
			s.noneFits = map[*Job]int{}
		}
		s.noneFits[j] = j.fitChanges
	}
	return nil
}
