package main

import (
	"runtime"
	"sync"
	"time"

	"github.com/javelin/javelin/host"
)

const (
	// slotsPerThread is how many slots' messages one thread of the agent passes on.
	slotsPerThread = 8
	// extraThreadFor is how long the agent keeps its thread for data after it last fetched some.
	extraThreadFor = time.Second
)

// agentThreads sets how many threads the agent runs on. Mostly it only passes messages on, and waking a second
// thread for each costs more than it gives. But one thread can't decrypt, hash and store data as fast as a slot reads it.
type agentThreads struct {
	mu          sync.Mutex
	forMessages int
	// extra ends the thread for data. It is nil while there is none.
	extra *time.Timer
}

// fit follows the number of slots.
func (t *agentThreads) fit(terms host.Terms) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.forMessages = 1 + terms.Slots/slotsPerThread
	t.apply()
}

// addForData adds one thread, until no data has been fetched for a while.
func (t *agentThreads) addForData() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.extra != nil {
		t.extra.Reset(extraThreadFor)
		return
	}
	t.extra = time.AfterFunc(extraThreadFor, t.dropExtra)
	t.apply()
}

func (t *agentThreads) dropExtra() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.extra = nil
	t.apply()
}

func (t *agentThreads) apply() {
	threads := t.forMessages
	if t.extra != nil {
		threads++
	}
	runtime.GOMAXPROCS(threads)
}
