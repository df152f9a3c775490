package placement

// seek gets a job the one large slot that it asks for, to retry a leaf that may have run out of memory.
// The job that loses the slot may finish its leaf, and the rules then make up for its loss.
func (t *Table) seek(j *Job) {
	if j.Seeks == 0 || j.Paused {
		j.sought = nil
		return
	}
	isLarge := func(h *Host) bool { return j.need.SlotMemory(&h.Terms) >= j.Seeks }
	if j.holding.Has(j.sought) && isLarge(j.sought) {
		return
	}
	j.sought = nil
	for _, h := range j.holding.Keys() {
		if isLarge(h) {
			j.sought = h
			return
		}
	}

	var best *share
	for _, h := range t.hosts.Keys() {
		if !isLarge(h) || !j.fits(h) { // the job has no slot on any such host
			continue
		}
		for _, s := range h.shares {
			if s.slots > 0 && s.job.mustKeep() != h && (best == nil || s.unused > best.unused) {
				best = s
			}
		}
	}
	if best != nil {
		t.move(best.job, j, best.host, false)
		j.sought = best.host
	}
}

// mustKeep returns the host on which a job has just the one slot that it sought, or nil.
func (j *Job) mustKeep() *Host {
	if j.sought == nil || !j.holding.Has(j.sought) || j.shares[j.sought].slots > 1 {
		return nil
	}
	return j.sought
}
