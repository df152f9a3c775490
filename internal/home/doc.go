// Package home keeps the jobs that a broker is the home of: what goes to the journal and when, what is
// acknowledged, what the client is sent, and when a job is let go. It is passive. Package dispatch finds the jobs
// their hosts, and package broker or the simulator brings the clock, the disk and the connections.
//
// # Nothing is told before it is safe
//
// Each step of a job goes into a record ([Job.Record]). The table's one saver takes all records as a batch
// ([Table.Cut]), writes it outside the broker's lock ([Batch.Commit]), and reports back ([Table.Saved]). Only then
// are hosts acknowledged and the client sent results. So whatever a crash loses, some host still has.
//
// The one exception is the end of an unnamed job whose client has all earlier results. That client never asks
// again once it has the end, so a short job needn't meet the disk at all.
//
// # Two histories are never spliced
//
// A journal that is restored from a back-up goes on to number deliveries that its client has already had, with
// other results in them. So each start of the home begins a new life of the job, under a random epoch, and a
// client resumes only where its own lives and the job's agree. See history.go.
package home
