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
	minListen = 200 * time.Microsecond

	checkpointEvery = 100 * time.Millisecond
	streamEvery     = 20 * time.Millisecond
	// A report waits until the walk has run this many times as long as the last one took.
	reportThrift = 40

	// A suspect piece is watched for this long, or this many strides.
	watchFor     = 2 * time.Second
	watchStrides = 512
)

// strides are the steps between reports, by a piece's suspicion.
var strides = [suspectStep + 1]int{0, 1 << 16, 1 << 8, 1}

// pace decides when a walk looks at the clock and when it calls its host.
type pace struct {
	fuel    int // steps until the next pause
	careful int // leaves that are still each to be isolated
	// care goes with the next bundles published, whose leaves may be long as well.
	// Their takers isolate a leaf, and pass on one less.
	care   int
	urgent bool

	tank, maxTank int // the fuel given at a pause
	issued        int
	steps         int // since the last report

	paused, called, reported, demanded time.Duration
	cost                               time.Duration // of encoding the last report

	long      time.Duration // a step that is worth a report of its own
	maxListen time.Duration
	longest   time.Duration // between two pauses, since the last report
	muteUntil time.Duration

	watched    int // the suspicion, up to suspectStep
	watchUntil time.Duration
	watchLeft  int
}

// newPace reads the clock at every step if no alarm can say that a leaf took long.
func newPace(alarm, far bool) pace {
	p := pace{long: longStep, careful: firstCareful, tank: 1, maxTank: 1, maxListen: checkpointEvery}
	if far {
		p.long, p.careful = farStep, farCareful
	}
	if alarm {
		p.maxTank = 4096
	}
	return p
}

func (p *pace) begin(now time.Duration, suspicion int, mute time.Duration) {
	p.longest, p.muteUntil = 0, now+mute
	p.fuel, p.issued, p.steps, p.urgent, p.cost = 0, 0, 0, false, 0
	p.paused, p.called, p.reported, p.demanded = now, now, now, now
	p.watched, p.watchUntil, p.watchLeft = min(max(suspicion, 0), suspectStep), now+watchFor, watchStrides
	if p.watched > 0 {
		p.careful = 0 // publishing would let the suspect slip away
	}
}

func (p *pace) inherit(care int) {
	if care > 0 && p.watched == 0 {
		p.careful, p.care = max(p.careful, 1), max(p.care, care-1)
	}
}

// hurry makes the walk report before its next step.
func (p *pace) hurry() {
	p.issued -= p.fuel
	p.fuel, p.urgent = 0, true
}

// measure takes in the steps since the last pause.
func (p *pace) measure(now time.Duration) {
	elapsed, taken := now-p.paused, p.issued-p.fuel
	p.steps, p.longest = p.steps+taken, max(p.longest, elapsed)
	p.fuel, p.issued, p.paused = 0, 0, now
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
	p.issued, p.paused = p.fuel, now
}

func (p *pace) reportDue(now time.Duration, streaming bool) bool {
	every := checkpointEvery
	if streaming {
		every = streamEvery
	}
	return p.urgent || now-p.reported >= max(every, reportThrift*p.cost) && !p.muted() || p.watched > 0 && p.steps >= strides[p.watched]
}

// muted is true while a backup copy keeps its progress to itself.
func (p *pace) muted() bool { return p.paused < p.muteUntil }

func (p *pace) listenDue(now time.Duration) bool {
	return now-p.called >= min(max((now-p.demanded)/4, minListen), p.maxListen)
}

func (p *pace) didReport(began, encoded time.Duration) {
	p.reported, p.cost, p.steps, p.urgent = encoded, encoded-began, 0, false
	p.watchLeft--
	p.muteUntil = 0
}
