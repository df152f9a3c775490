package guest

import "time"

const (
	// longStep is the length of a step that is worth a report of its own.
	longStep = 20 * time.Millisecond
	// firstCareful is how many leaves of a job are taken to be long until measured.
	firstCareful = 16
	maxCareful   = 1000
	maxCare      = 3

	// The clock is read about this often.
	glance = 50 * time.Microsecond
	// The host is asked for news often while thieves are about, and seldom after.
	minListen = time.Millisecond

	checkpointEvery = 100 * time.Millisecond
	streamEvery     = 20 * time.Millisecond
	// A report waits until the walk has run this many times as long as the last one took.
	reportThrift = 40
	// Other goroutines get a turn this often, or after this many times as long as their last one took.
	giveWayEvery  = 200 * time.Microsecond
	giveWayThrift = 10

	// A walk says which item is next if its items take so long that a call costs little. It also does
	// for this many items after one has printed.
	toldItem       = 2 * time.Millisecond
	toldAfterPrint = 256

	// A suspect piece is watched for this long, or this many strides.
	watchFor     = 2 * time.Second
	watchStrides = 512
)

// strides are the steps between reports, by a piece's suspicion.
var strides = [suspectStep + 1]int{0, 1 << 16, 1 << 8, 1}

// pace decides when a walk looks at the clock and when it calls its host. A look at the clock is a pause.
// Between two pauses the walk counts steps, as fuel.
type pace struct {
	fuel    int // steps until the next pause
	careful int // how many more leaves are each to be isolated: all other work is published before the leaf runs
	// care goes with the next bundles published, whose leaves may be long as well.
	// Their takers isolate a leaf, and pass on one less.
	care   int
	urgent bool // a report is due at the next pause

	tank, maxTank int // the fuel that a pause usually gives, and its limit
	issued        int // the fuel that the last pause gave
	steps         int // since the last report

	// When the walk last paused, called its host, reported, and was asked to publish.
	paused, called, reported, demanded time.Duration
	cost                               time.Duration // of encoding the last report

	long      time.Duration // the length of a step that is worth a report of its own
	maxListen time.Duration // the longest time between two calls
	longest   time.Duration // the longest time between two pauses, since the last report
	muteUntil time.Duration // until then, a backup copy reports only its end
	giveWayAt time.Duration // when other goroutines are next to get a turn

	// tellsItem says that the walk now calls its host before each item, which mayTellItems allows.
	tellsItem, mayTellItems bool
	toTell                  int // how many more items are to be told, however short they are

	// A piece that has crashed a slot is watched: it reports in short strides, for a while.
	watched    int // the piece's suspicion, up to suspectStep
	watchUntil time.Duration
	watchLeft  int // strides
}

// newPace reads the clock at every step if no alarm can say that a leaf took long.
func newPace(alarm, far bool) pace {
	p := pace{long: longStep, careful: firstCareful, tank: 1, maxTank: 1, maxListen: checkpointEvery}
	if far {
		p.long = farStep
		p.careful = farCareful
	}
	if alarm {
		p.maxTank = 4096
	}
	return p
}

// begin starts the pace afresh for a new piece.
func (p *pace) begin(now time.Duration, suspicion int, mute time.Duration) {
	p.longest = 0
	p.muteUntil = now + mute
	p.fuel = 0
	p.issued = 0
	p.steps = 0
	p.urgent = false
	p.cost = 0
	p.paused = now
	p.called = now
	p.reported = now
	p.demanded = now
	p.watched = min(max(suspicion, 0), suspectStep)
	p.watchUntil = now + watchFor
	p.watchLeft = watchStrides
	if p.watched > 0 {
		p.careful = 0 // publishing would let the suspect slip away
	}
}

// inherit takes on the care that a bundle's publisher passed on.
func (p *pace) inherit(care int) {
	if care > 0 && p.watched == 0 {
		p.careful = max(p.careful, 1)
		p.care = max(p.care, care-1)
	}
}

// hurry makes the walk report before its next step.
func (p *pace) hurry() {
	p.issued -= p.fuel
	p.fuel = 0
	p.urgent = true
}

// measure takes in the steps since the last pause.
func (p *pace) measure(now time.Duration) {
	elapsed, taken := now-p.paused, p.issued-p.fuel
	p.steps += taken
	p.longest = max(p.longest, elapsed)
	if p.mayTellItems && taken > 0 {
		p.toTell = max(p.toTell-taken, 0)
		p.tellsItem = p.toTell > 0 || elapsed > time.Duration(taken)*toldItem
	}
	p.fuel = 0
	p.issued = 0
	p.paused = now
	switch {
	case elapsed > 2*glance:
		p.tank = max(1, int(time.Duration(min(taken, p.tank))*glance/elapsed))
	case elapsed < glance/2 && taken >= p.tank:
		p.tank = min(2*p.tank, p.maxTank)
	}
	// Long leaves often come mixed with trivial ones, so each buys care for a while.
	p.careful = min(max(p.careful, int(elapsed/p.long)), maxCareful)
	if elapsed > 5*p.long {
		p.care = maxCare
	}
	if now > p.watchUntil || p.watchLeft <= 0 {
		p.watched = 0
	}
}

// refuel starts the next run of steps.
func (p *pace) refuel(now time.Duration) {
	p.fuel = p.tank
	if p.watched > 0 {
		p.fuel = max(1, min(p.fuel, strides[p.watched]-p.steps))
	}
	if p.tellsItem {
		p.fuel = 1
	}
	p.issued = p.fuel
	p.paused = now
}

func (p *pace) reportDue(now time.Duration, streaming bool) bool {
	every := checkpointEvery
	if streaming {
		every = streamEvery
	}
	intervalOver := now-p.reported >= max(every, reportThrift*p.cost)
	strideOver := p.watched > 0 && p.steps >= strides[p.watched]
	return p.urgent || intervalOver && !p.muted() || strideOver
}

// muted is true while a backup copy keeps its progress to itself.
func (p *pace) muted() bool { return p.paused < p.muteUntil }

func (p *pace) listenDue(now time.Duration) bool {
	return p.tellsItem || now-p.called >= min(max((now-p.demanded)/4, minListen), p.maxListen)
}

func (p *pace) didReport(began, encoded time.Duration) {
	p.reported = encoded
	p.cost = encoded - began
	p.steps = 0
	p.urgent = false
	p.watchLeft--
	p.muteUntil = 0
}
