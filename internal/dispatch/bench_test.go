package dispatch

import (
	"fmt"
	"testing"

	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/wire"
)

// BenchmarkTick has 5,000 hosts of four slots, and 64 jobs of eight researchers, with every slot at work.
// Between two ticks so many of the hosts send a report, and ten are replaced.
func BenchmarkTick(b *testing.B) {
	const hostCount, slots, jobCount, replaced = 5000, 4, 64, 10
	for _, reporting := range []int{0, 500, hostCount} {
		b.Run(fmt.Sprint(reporting, " reports"), func(b *testing.B) {
			r := newRig(b)
			var streams []*fakeStream
			for i := range jobCount {
				streams = append(streams, r.start(fmt.Sprint(i%8), each(wire.JobID(fmt.Sprint(i))), wire.MaxRoots))
			}
			hosts := make([]*fakeHost, hostCount)
			join := func(place int) {
				hosts[place] = r.addHost(fmt.Sprint(place), wire.HostHello{Slots: slots, Class: linux})
				hosts[place].fillSlots()
			}
			for place := range hosts {
				join(place)
			}
			r.pass(TickEvery)

			next := 0
			for b.Loop() {
				b.StopTimer()
				for range replaced {
					join(next % hostCount)
					next++
				}
				for _, host := range hosts[:reporting] {
					host.reportBusy()
				}
				for _, s := range streams {
					s.take()
				}
				r.save()
				r.time += TickEvery
				b.StartTimer()

				r.Tick()
				r.Flush()
			}
		})
	}
}

func (h *fakeHost) fillSlots() {
	for _, p := range h.parts.Values() {
		for range p.slots {
			h.askForWork(p.job.id)
		}
	}
}

// reportBusy says, in each of the host's jobs, that it wants no more work.
func (h *fakeHost) reportBusy() {
	for _, id := range h.parts.Keys() {
		h.send(wire.FromHost{Job: id, Report: &lease.Report{Status: &lease.Status{Got: h.grants[id]}}})
	}
}
