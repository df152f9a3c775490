// Package verify runs a verified job at its home. It is passive: its owner feeds
// a [Jury] events, calls [Jury.Flush], and does what that returns.
//
// A host gets one piece at a time for each slot, as a [guest.Trial], and answers
// with a claim: what so many steps make of that piece. Splits, leaves and joins are
// all steps. Each piece has a ballot, in which other hosts repeat those steps
// without seeing the claim. The piece's parts become work only when a quorum agrees.
// So a host that forges a part is judged on the forgery, and nobody computes that part.
//
// # Disputes
//
// A liar and a program that isn't deterministic both give claims that differ. But with
// such a program every host differs from itself. So in a dispute, hosts drawn at random
// each repeat the trial several times. If most of them give one answer every time, the rest
// are outvoted. A host is banned once four of its answers have been outvoted. If there is no
// such majority, or a third of all hosts have been outvoted, the job fails and its bans are lifted.
//
// A host that crashes, or is too slow to make as many steps as the first, abstains, and
// nobody is blamed. When most abstain, the trial gets shorter, down to the one step that crashes.
//
// # Spot checks
//
// Hosts work on a draft of the ledger, which runs ahead of the real one. The claims of a host
// that has passed enough checks enter the draft unchecked. They gather in batches, and one claim
// of each batch, drawn afterwards, gets a ballot. The draft's entries reach the real ledger in
// order, once their batches have passed and they have been held for a while. To undo a caught
// host's claims, the draft is built again without them. Whatever rested on those claims names
// pieces that the new draft doesn't have, and so drops out too.
package verify
