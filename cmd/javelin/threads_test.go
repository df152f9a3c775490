package main

import (
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/javelin/javelin/host"
)

func TestTheAgentHasOneMoreThreadOnlyWhileItFetchesData(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	synctest.Test(t, func(t *testing.T) {
		expectAfter := func(wait time.Duration, want int) {
			t.Helper()
			<-time.After(wait)
			if got := runtime.GOMAXPROCS(0); got != want {
				t.Errorf("%d threads, want %d", got, want)
			}
		}
		var threads agentThreads
		threads.fit(host.Terms{Slots: 1})
		for range 3 {
			threads.addForData()
			expectAfter(extraThreadFor*3/4, 2)
		}
		expectAfter(extraThreadFor, 1)
	})
}
