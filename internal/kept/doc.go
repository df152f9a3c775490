// Package kept finds a named pool's results by key. It is passive: its callers bring the messages and the scratch files.
//
// A home stores a pool's results as they come, each under its item's position in the job. In line with them it stores
// the client's notes, which say what key and label each position has. So a [Reader] that goes through a job's deliveries
// can pair results with keys, and what it has left at the end are the items that are still running. A [Catalogue]
// takes in what the readers find, and answers look-ups from scratch files, so that memory stays level.
//
// # Keys
//
// A key is the hash of a scope, an encoded item, and how many equal items came before it in this run. The scope
// covers the code, the flags and the types. How well a result was checked is no part of its key, but goes with it
// as its [Grade], so that a result which was checked more serves a run that asks for less.
//
// # Notes
//
// Notes and uses are sequences of entries. Each starts with a byte that names its form, and a changed form gets a new byte.
//
//	'i' position index key label        an item of the job
//	'r' grade tied key label result     a result that a client has brought from another home
//	'u' ordinal index grade key         a run's use of a key, and the grade that it asked for
//
// Numbers are varints, a key has 16 bytes, and a label or a result follows its length.
package kept
