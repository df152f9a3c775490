// Package office passes the messages of one seat's ranks: among themselves, and in packets to other seats' offices.
// It is passive. It runs in each guest, and in the job's home for the client's rank. Package mesh is the home's side.
//
// # Why any route gives the same result
//
// Packets from one office to another are numbered, and are read in that order and once. So they may take any route,
// or two. What a rank sends, even inside a collective, depends only on the ranks' numbers and never on where they run.
//
// # Why lost ranks change nothing
//
// A rank's run is fixed by the messages that it reads from each sender, and by its choices: which sender a receive or
// a probe found, and what the clock read.
//
// Each sender keeps what it has sent to other offices since the last checkpoint, and sends it again to a rank that
// starts anew. An office's ranks end together, so their messages to each other needn't be kept. A sender that is lost
// too makes its messages again. Those that a receiver has had before are checked against their digests, and dropped.
//
// A choice is known to every office that depends on it, or else to the home: each packet carries the choices that the
// home may lack, or goes by the home behind them. Before lost ranks start anew, every office stops listening to the
// lost offices, and hands the home all the choices that it knows. So each run that anyone has seen can be repeated.
//
// A rank that starts from a checkpoint repeats its prelude, the calls up to its Restore, from the answers that are
// stored with the checkpoint. If a sender has had to drop what it sent, all ranks go back to the checkpoint.
package office
