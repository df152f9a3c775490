// Package deque is Javelin's distributed deque: the ledger of one job's pieces,
// the stealing policies, and recovery. It serves the host and the broker;
// researchers don't import it.
//
// A [Level] is a passive state machine. The same one runs in a host, over its
// slots, and in the job's home broker, over its hosts. A level below the home is
// a relay, and relays stack to any depth. A level's children are the slots or
// relays directly below it. Its owner, the code that holds the Level, feeds it
// events, calls [Level.Flush], and sends what that returns. Links deliver in
// order or break.
//
// # The ledger
//
// The ledger is a forest. Its inner nodes are open pieces, and its leaves are
// pending, held by a child, or done. A relay's trees grow from the pieces that
// it holds. When it reports a tree, the open and done nodes become the
// parent's, and each piece that it keeps becomes the root of a new tree. So a
// lease is always on a leaf of the parent's ledger.
//
// A relay reports at a pace that its parent sets, and sooner when the parent is
// stealing or waiting. The pace bounds the work that is lost with the relay.
// Neither of the arguments below depends on the pace.
//
// # Why each result counts once
//
// An ID names one state of one piece, and an update is a claim that this state
// equals a tree of new states plus some results. A level applies an update
// whole, and only if the ID is a leaf of its ledger that is leased to the
// sender. Applying it retires the ID. So of all updates that name one ID
// (replays, a host that came back, its replacement) at most one applies, and
// the home's ledger always equals the job less the results it has passed on. An
// update that builds on a refused one names an ID that the ledger never had,
// and is refused in turn.
//
// A piece may have several holders: backups of a straggler, or a child that came
// back. The first update wins, and the other holders are told to stop. A copy of
// the home's ledger, made of a snapshot and the changes since, equals the job
// less the results that came with those changes. So a new home can start from
// any copy, and take updates that were meant for the old one.
//
// # Long leaves
//
// A holder tells of its stake in a piece whose leaf is long: how long that has
// run, and whether it is frozen. A child whose link breaks keeps those leases, as
// frozen ones. Stakes decide only when a piece gets another holder, and which of
// several is told to stop, so the argument above holds whatever they say.
//
// # Why the job ends
//
// Every unfinished leaf is in a queue or leased to a child that knows of it:
//
//   - A link that breaks re-queues all that the child held with no stake.
//   - A piece whose leases are all frozen gets another holder within a day.
//   - A child that attaches replays its unacknowledged updates and then lists
//     what it holds. The parent revokes what it disagrees with, and re-queues
//     what is missing from the list.
//   - A child that is long silent about a grant is asked whether it has it.
//   - A revocation can cross updates that build on the revoked piece. The child
//     drops the pieces that those updates kept. It also hands those pieces back,
//     in case the parent granted the revoked piece anew meanwhile, and so applied
//     the updates.
//
// A child that wants work is parked until a piece is queued or a child says that
// it has spare work. A relay says so whenever its parent believes otherwise, and
// answers every steal, so work never waits while a child is parked.
package deque
