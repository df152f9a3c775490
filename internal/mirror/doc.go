// Package mirror makes a client's decisions about one job, across any number of
// streams and homes. It is passive: package client, or the simulator, moves the
// messages and keeps the time.
//
// # Use
//
// For each stream to a broker:
//
//  1. Send the Greeting that [Job.Connect] returns.
//  2. Send feeds until [Job.NextFeed] has none, and give up if [Job.FeedErr] is set.
//  3. Pass the broker's next message to [Job.Hear], do what the Step says, and go back to 2.
//
// When the program is done with the job, [Job.Farewell] says whether to send a Close.
//
// # Each result once
//
// The home numbers the deliveries that have results. A delivery is fresh only if
// its number is the next one, and each Open tells the home the last number
// received. So a repeat never reaches the program.
//
// The mirror is a copy of the home's ledger. It advances in the same step in
// which results are handed over, so it holds exactly the work whose results the
// program lacks. If results come without their changes, the mirror is dropped
// until the home sends a new snapshot.
//
// # Moving
//
// The client alone decides where its job lives. When a stream goes to another
// broker, or the home has lost the job, the client carries its mirror there under
// a higher epoch. Without a mirror the job can only wait for its home.
//
// # A home that has gone back
//
// A home that was restored from a back-up refuses a client that is ahead of it (see
// package home). A client with a mirror then carries that there, and nothing is lost.
// One without goes back too, to the last delivery that both have; see rewind.go.
package mirror
