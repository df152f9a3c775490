// Package dispatch makes all of a broker's decisions: it admits hosts, lending brokers and clients, gives the
// jobs their slots, and passes each job's messages between its kind, its home and its children. It is passive, so
// package broker and the simulator run the same code.
//
// The owner reports an event, calls [Dispatcher.Flush], and carries out the [Effects]. Messages are queued on
// the members' links as they arise.
//
//	host.go, lender.go, clients.go   the members below a broker
//	parent.go                        the brokers above it, to which it lends its hosts
//	job.go, part.go                  what every running job has, and a child's part in it
//	own.go, relayed.go               what a job has only at its home, and only at a lending broker
//	slots.go, queue.go               the dealings with package placement; jobs that need all their slots at once
//	long.go, presence.go             hosts' long leaves; their pauses, and how they have tended to stay
//	bench.go                         hosts that can't run a job, and jobs that no host can run
//	progress.go, status.go           what users are told
package dispatch
