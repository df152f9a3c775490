package sim

import (
	"time"

	"github.com/javelin/javelin/internal/slot/guest"
)

func (w *world) strikeLater(faults int) {
	if faults > 0 {
		w.in(w.about(w.FaultEvery), func() {
			w.strike()
			w.strikeLater(faults - 1)
		})
	}
}

func (w *world) strike() {
	// A closed connection is noticed at once, and a silent one much later.
	patience := []time.Duration{0, w.Delay, 3 * w.FaultEvery}[w.rand.IntN(3)]
	switch victim := w.rand.IntN(12); {
	case victim < 3:
		w.programs[w.rand.IntN(len(w.programs))].site.strikePrimary(patience)
	case victim < 4:
		w.programs[w.rand.IntN(len(w.programs))].strike(patience)
	case victim < 6 && w.Secondaries > 0:
		w.sites[1+w.Spares+w.rand.IntN(w.Secondaries)].strikeSecondary(patience)
	default:
		w.hosts[w.rand.IntN(len(w.hosts))].strike(patience)
	}
}

// suspend freezes a process, as when its machine sleeps. Its clock may have jumped when it wakes.
func (p *process) suspend() {
	p.freeze(p.about(2 * p.FaultEvery))
	p.offset += time.Duration(p.rand.IntN(2)) * time.Hour
}

func (p *process) loseOneLink(patience time.Duration) {
	if conns := p.conns.Keys(); len(conns) > 0 {
		conns[p.rand.IntN(len(conns))].sever(patience)
	}
}

func (h *host) strike(patience time.Duration) {
	switch fault := h.rand.IntN(7); {
	case h.dead:
	case h.Long && h.rand.IntN(2) == 0:
		h.strikeLong(patience)
	case fault < 3:
		h.cutOff(patience)
	case fault == 3:
		h.die()
		h.cutOff(patience)
		h.in(h.about(h.FaultEvery), func() { h.hosts[h.place] = h.startHost(h.name, h.place) })
	case fault == 4:
		h.suspend()
	case fault == 5:
		h.handle(h.pause)
	default:
		h.handle(h.loseSlot)
	}
}

func (p *program) strike(patience time.Duration) {
	switch fault := p.w.rand.IntN(3); {
	case p.run == nil || p.run.dead:
	case fault == 0:
		p.run.cutOff(patience)
	case fault == 1:
		p.run.freeze(p.w.about(4 * p.w.FaultEvery))
	case p.w.Disasters && p.Named && p.w.rand.IntN(2) == 0:
		p.stopAndRestart()
	case p.w.Disasters:
		p.restart()
	}
}

func (s *site) strikeSecondary(patience time.Duration) {
	switch fault := s.rand.IntN(4); {
	case s.broker.dead:
	case fault < 2:
		s.broker.loseOneLink(patience)
	case fault == 2:
		s.broker.suspend()
	default:
		s.crash(patience, s.about(s.FaultEvery))
	}
}

func (s *site) strikePrimary(patience time.Duration) {
	downtime := s.about(s.FaultEvery)
	switch s.rand.IntN(10) {
	case 0:
		s.broker.loseOneLink(patience)
	case 1:
		s.broker.freeze(s.about(s.FaultEvery / 2))
	case 2:
		s.fillDisk(s.about(3 * s.FaultEvery))
	case 3:
		if s.Disasters {
			s.tearWrite()
		}
		s.crash(patience, downtime)
	case 4:
		s.crash(patience, downtime)
	case 5:
		s.backUp()
		s.crash(patience, downtime)
	case 6, 7:
		s.backUp()
	default:
		if s.Disasters {
			s.restore(patience, downtime)
		}
	}
}

// crash kills the site's broker, and starts it again later.
func (s *site) crash(patience, downtime time.Duration) {
	if s.broker.dead {
		return
	}
	s.broker.kill(patience)
	if !s.secondary {
		s.outcome.Restarts++
	}
	s.in(downtime, s.start)
}

// fillDisk leaves the journal little room or none, for a while.
func (s *site) fillDisk(period time.Duration) {
	s.disk.Capacity = s.disk.Used() + 1 + s.rand.IntN(2000)
	s.in(period, func() { s.disk.Capacity = s.DiskSize })
}

// tearWrite damages the commit that is under way, if there is one. Its jobs then survive only in their clients' mirrors.
func (s *site) tearWrite() {
	if s.broker.dead || s.broker.uncommitted == nil {
		return
	}
	s.outcome.Tears++
	s.disk.Tears = true
	s.broker.uncommitted.Commit(s.disk)
	s.disk.Tears = false
	s.cancelled = nil
	for _, p := range s.programs {
		p.mayBeLost = true
		p.campaign.damaged = true
	}
}

func (s *site) backUp() { s.backup = s.disk.Copy() }

// restore puts the last back-up in place of the journal. A job that it has must go on, unless its client is
// of release 1, the job has since moved, or its results are too large for a client with no mirror to remember.
func (s *site) restore(patience, downtime time.Duration) {
	s.crash(patience, downtime)
	s.outcome.Restores++
	s.disk = s.backup.Copy()
	s.disk.Capacity = s.DiskSize
	s.cancelled = nil
	for _, p := range s.programs {
		p.campaign.mayRedo = true
		hasExcuse := p.Release1 || p.hasMoved || p.Mode == guest.Each && p.Tree.ResultSize > 0 || p.Pool && p.Tree.Shares
		if p.run != nil && (hasExcuse || !s.disk.Has(string(p.run.job.ID()))) {
			p.mayBeLost = true
		}
	}
}
