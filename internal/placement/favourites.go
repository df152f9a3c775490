package placement

import (
	"cmp"
	"slices"
)

// programsRemembered is for how many programs a host is taken to have kept the guest and the data.
const programsRemembered = 8

// warmth is how much a host has ready for a job.
type warmth int

const (
	cold     warmth = iota
	hasFiles        // it has worked for an earlier run of the program
	hasSlots        // it has just worked for this run
)

// NoteLeaves takes in that the host has finished leaves of a job.
func (h *Host) NoteLeaves(j *Job) {
	h.LastRun = j.Run
	if len(h.programs) > 0 && h.programs[0] == j.Program {
		return
	}
	others := slices.DeleteFunc(h.programs, func(program string) bool { return program == j.Program })
	h.programs = slices.Insert(others[:min(len(others), programsRemembered-1)], 0, j.Program)
}

func (h *Host) warmthFor(j *Job) warmth {
	switch {
	case h.LastRun == j.Run:
		return hasSlots
	case slices.Contains(h.programs, j.Program):
		return hasFiles
	}
	return cold
}

// takeFavourites gives a job that needs only a few slots its pick of the free ones, once.
func (t *Table) takeFavourites(j *Job) {
	if j.hasPicked || j.Most == 0 {
		return
	}
	j.hasPicked = true
	var hosts []*Host
	for _, h := range t.vacant.Keys() {
		if t.vacant.fits(j, h) && (j.Together || h.warmthFor(j) > cold) {
			hosts = append(hosts, h)
		}
	}
	slices.SortStableFunc(hosts, func(a, b *Host) int { return cmp.Compare(b.warmthFor(j), a.warmthFor(j)) })
	if j.Together {
		hosts = bySite(hosts, j)
	}
	for _, h := range hosts {
		if j.mayTake() {
			t.resize(j, h, min(h.free/j.need.width(), j.Most-j.slots))
		}
	}
}

// site is hosts that are near each other, with the slots that a job could use there.
type site struct {
	hosts []*Host
	slots int
}

// bySite puts each site's hosts together, first those of the sites that could take most of the job. Otherwise it keeps their order.
func bySite(hosts []*Host, j *Job) (sorted []*Host) {
	var sites []*site
	named := map[string]*site{}
	for _, h := range hosts {
		s := named[h.Site]
		if s == nil || h.Site == "" {
			s = &site{}
			named[h.Site] = s
			sites = append(sites, s)
		}
		s.hosts = append(s.hosts, h)
		s.slots = min(s.slots+h.free/j.need.width(), j.Most)
	}
	slices.SortStableFunc(sites, func(a, b *site) int { return cmp.Compare(b.slots, a.slots) })
	for _, s := range sites {
		sorted = append(sorted, s.hosts...)
	}
	return sorted
}
