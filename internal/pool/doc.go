// Package pool makes a client's decisions about a job that takes items while it is open. It is passive: package
// client, or the simulator, moves the messages. A [Pool] is used as a mirror.Job is, and has one inside.
//
// # An item's way
//
// An item that is submitted gets its key at once, since that depends on the order of submitting. Once the home has
// sent what the name has kept, the item takes a kept result, or joins an earlier run's item that is still running,
// or is queued. Feeds take queued items by priority, and give each a position in the job. Each position gets one
// outcome from the home: a result, a failure, or word that it is withdrawn. An item takes the first outcome that it hears.
//
// # Starting over
//
// The pool has all its unfinished items, and keys make sending one again harmless. So wherever a mirror.Job would give up,
// because its home has lost the job or gone back to a back-up, the pool opens a new job as a new run would.
// Only a pool with named resources can't, since their values would start again.
//
// # Results follow the pool
//
// When a named pool finds itself at a home that may lack its results, it sends that home all that its catalogue has.
//
// # Runs repeat
//
// Finished items are handed out in the order in which their results were first kept. So a program whose next item
// depends on the results so far, and on their order, asks for the same items again when it is run again.
package pool
