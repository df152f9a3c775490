package verify

import (
	"slices"
	"time"

	"github.com/javelin/javelin/internal/protocol/wire"
)

// maxSeen bounds the hosts that one job meets. Any more get no work.
const maxSeen = 1 << 20

// Host is as its broker knows it. Hosts of one Class compute the same bits.
type Host = wire.HostInfo

// attachedHost is one link to a host, which runs an ordinary relay of the deque.
type attachedHost struct {
	Host
	demand     int    // how many more runs it could start
	granted    uint64 // how many runs it has been sent on this link
	runs       []*run
	longestRun time.Duration // zero until it has sent a claim

	index     int // its place in Jury.hosts
	idleIndex int // its place in Jury.idleHosts, while its demand is above zero
}

// hasSlots reports whether h is attached, and has slots for the job, busy or free.
func (h *attachedHost) hasSlots() bool {
	return h != nil && (h.demand > 0 || slices.ContainsFunc(h.runs, func(r *run) bool { return !r.stake.frozen }))
}

// anyClass is the class of all hosts when the client can compare results.
const anyClass = "any"

// classOf names the hosts that can check h. The name is never empty, since that marks a ballot with no class yet.
func (j *Jury) classOf(h Host) string {
	if j.config.Equal {
		return anyClass
	}
	return "class " + h.Class
}

// Attach starts a link to a host, whose identity must be authenticated.
func (j *Jury) Attach(host Host) {
	j.removeHost(host.ID)
	tooMany := len(j.seen) >= maxSeen && !j.seen[host.ID]
	if tooMany || slices.Contains(j.caught, host.ID) {
		return
	}
	h := &attachedHost{Host: host, index: len(j.hosts)}
	j.hosts = append(j.hosts, h)
	j.hostByID[host.ID] = h
	j.seen[host.ID] = true
	j.classSizes[j.classOf(host)]++
}

// Detach ends the link to the host with this ID. The host may come back, and go on with its runs.
func (j *Jury) Detach(host string) {
	h := j.hostByID[host]
	if h == nil {
		return
	}
	for _, r := range h.runs {
		j.freeze(r)
		if r.stake.frozen && r.state == runActive {
			r.mayReturn = true
			j.leftWithStakes[host] = true
		}
	}
	j.removeHost(host)
	j.lastDeparture = max(j.now, 1)
}

// removeHost is Detach for a host that no ballot is to wait for. The host needn't be attached.
func (j *Jury) removeHost(id string) {
	h := j.hostByID[id]
	if h == nil {
		return
	}
	for _, r := range h.runs {
		j.setRunState(r, runLost)
		j.changed = append(j.changed, r.ballot)
		j.stats.Requeued++
	}
	j.setDemand(h, 0)

	// The last host of the list takes h's place.
	last := j.hosts[len(j.hosts)-1]
	last.index = h.index
	j.hosts[last.index] = last
	j.hosts = j.hosts[:len(j.hosts)-1]
	delete(j.hostByID, id)

	class := j.classOf(h.Host)
	j.classSizes[class]--
	if j.classSizes[class] == 0 {
		delete(j.classSizes, class)
	}
}

// setDemand notes how many more runs h could start, and keeps the list of idle hosts to match.
func (j *Jury) setDemand(h *attachedHost, demand int) {
	switch {
	case h.demand == 0 && demand > 0:
		h.idleIndex = len(j.idleHosts)
		j.idleHosts = append(j.idleHosts, h)
	case h.demand > 0 && demand == 0:
		// The last host of the list takes h's place.
		last := j.idleHosts[len(j.idleHosts)-1]
		last.idleIndex = h.idleIndex
		j.idleHosts[last.idleIndex] = last
		j.idleHosts = j.idleHosts[:len(j.idleHosts)-1]
	}
	j.demand += demand - h.demand
	h.demand = demand
}
