// Package schedule makes a host's decisions: which jobs have which slots, when a slot starts, leaves its job or is
// killed, and what the broker is told.
//
// A [Scheduler] is a passive state machine. It does no I/O, reads no clock and starts no goroutine, so package host
// and the simulator run the same code. Its owner has the connection, the slots' processes and the disk. Each job's
// pieces, named resources and ranks are left to that job's [crew.Crew].
//
// # The order of calls
//
// The owner reports an event, calls [Scheduler.Flush], and carries out the [Effects]. It also flushes at
// [Effects.Wake], which is all that a tick is. Times are durations since any fixed instant, and never go back.
//
//	New
//	Hello                       what to say to a broker
//	Connect                     the broker has welcomed the host
//	Obey(Start, Guests, Allot)  -> Effects.Began, Effects.Fetch
//	Fetched                     -> Effects.Start
//	Called                      the guest's first call says that it is ready  -> Effects.Messages, which ask for work
//	Obey(Order with a Grant)    -> Effects.Replies, with the piece
//	Called                      -> Effects.Messages, Effects.Replies, and so on
//	Obey(End)                   -> Effects.Ended; a minute later, Effects.Kill for the slots that no job has reused
//
// These may come at any time:
//
//   - [Scheduler.Disconnect], when the link breaks. Work goes on. After the next Hello and Connect, the broker's Start
//     links each job again, and all that it hasn't acknowledged is sent again. A job starts afresh instead if
//     its work may rest on something that its home no longer has, such as the answer behind a bound's score.
//   - [Scheduler.Died], when a slot's process ends.
//   - [Scheduler.Stop] or [Scheduler.Drain], to hand back all work. [Scheduler.HandedBack] says when that is done.
//   - [Scheduler.Pause], likewise, but long leaves may stay frozen. After [Scheduler.Resume] or [Scheduler.SetTerms] the
//     owner connects anew, since only a Hello offers slots.
//   - [Scheduler.UsedCPU] and [Scheduler.HasMemory], with what the owner has measured of a slot.
//   - [Scheduler.Reset], to drop all work at once.
//
// A [*Job] and a [*Slot] are handles, by which the owner finds its own files and processes. An event about a job that
// has ended, or a slot that was killed, is ignored, so the owner needn't guard against late ones.
//
// # Values are shared
//
// Nothing is encoded or copied, so an owner that passes messages as Go values must not change one after it is passed
// in or handed out. The exception is a guest's call, which becomes the scheduler's.
package schedule
