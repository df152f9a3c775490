// Package verify runs a verified job at its home. It is passive.
//
// A host gets one piece at a time for each slot, as a [guest.Trial], and answers
// with a claim: what so many steps make of that piece. Splits, leaves and joins are
// all steps. Each piece has a hearing, in which other hosts repeat those steps
// without seeing the claim. Only then do its parts become work, so whoever forges
// a piece is judged on the forgery, and nobody computes it.
//
// # Disputes
//
// A liar and a program that isn't deterministic both give claims that differ. But with
// such a program every host differs from itself. So in a dispute, hosts drawn at random
// each repeat the trial. If most of them give one answer every time, the rest are outvoted, and
// banned once that has happened to four of their answers. If they don't, or a third of all hosts
// have been outvoted, the job fails and all are pardoned.
//
// A crash, or a host too slow to follow, is an abstention and blames nobody. When
// most abstain, the trial gets shorter, down to the one step that is to blame.
//
// # Spot checks
//
// The claims of a host with a record go unchecked into a draft of the ledger, which is
// what hosts work on. They gather in batches, and one of each, drawn afterwards, gets a
// hearing. The draft's steps reach the real ledger in order, once their batches have passed
// and they have been held for a while. To undo a caught host's claims, the draft is built again
// without them; whatever rested on them names pieces that it no longer has.
package verify
