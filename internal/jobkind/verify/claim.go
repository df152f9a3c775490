package verify

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/plain"
	"github.com/javelin/javelin/internal/slot/guest"
)

type digest [sha256.Size]byte

// claim is a host's answer to a trial.
type claim struct {
	guest.Call
	// outline is the digest of the counts, the tree's shape and the failures.
	// Two claims with one outline differ at most in values, which the client can compare.
	outline digest
	whole   digest // the digest of the outline and the values
	size    int    // the memory that the claim is charged for
}

// address matches what printing a pointer gives, which differs from run to run.
var address = regexp.MustCompile(`0x[0-9a-f]{5,}`)

// readClaim decodes and hashes any bytes. Those that are no claim get a digest of their own, and so lose the vote.
func readClaim(data []byte) *claim {
	call, err := frame.Read[guest.Call](bytes.NewReader(data), limit.Frame)
	if err != nil {
		sum := sha256.Sum256(data)
		return &claim{outline: sum, whole: sum}
	}
	// Only the fields that a claim uses are kept, so that a liar can't slip anything past the digests.
	c := &claim{size: len(data) + lease.NodeCost*(1+len(call.Tree))}
	c.Call = guest.Call{
		Outputs:  call.Outputs,
		Failures: call.Failures,
		Fatal:    call.Fatal,
		Leaves:   call.Leaves,
		Share:    call.Share,
		Longest:  call.Longest,
		Steps:    max(call.Steps, 0),
		Short:    call.Short,
	}
	for _, n := range call.Tree {
		if n.State == lease.Kept {
			n.State = lease.Given // a trial keeps no work
		}
		c.Tree = append(c.Tree, lease.Node{State: n.State, Parts: n.Parts, Data: n.Data})
	}
	c.outline, c.whole = c.digests()
	return c
}

func (c *claim) digests() (outline, whole digest) {
	sum := sha256.New()
	fmt.Fprintln(sum, c.Leaves, c.Share, len(c.Tree), len(c.Failures), c.Fatal != nil)
	for _, n := range c.Tree {
		fmt.Fprintln(sum, n.State, n.Parts)
	}
	for _, f := range c.failures() {
		piece := address.ReplaceAllString(f.Piece, "")
		cause := address.ReplaceAllString(f.Cause, "")
		fmt.Fprintf(sum, "%d %q %q %x\n", f.Index, piece, cause, f.Result)
	}
	outline = digest(sum.Sum(nil))
	for _, value := range c.values() {
		fmt.Fprintln(sum, len(value))
		sum.Write(value)
	}
	return outline, digest(sum.Sum(nil))
}

// failures returns all of c's failures, with a fatal one last.
func (c *claim) failures() []lease.Failure {
	if c.Fatal == nil {
		return c.Failures
	}
	return append(slices.Clone(c.Failures), *c.Fatal)
}

// values returns the outputs, and then the data of each node.
func (c *claim) values() [][]byte {
	all := [][]byte{c.Outputs}
	for _, n := range c.Tree {
		all = append(all, n.Data)
	}
	return all
}

// update turns c into an update of the ledger's piece, with new IDs. Its failures are put down to host.
// If the claim reports a crash, stderr is what the slot printed as it crashed.
func (c *claim) update(piece lease.ID, ids *lease.Mint, host, stderr string) *lease.Update {
	u := &lease.Update{
		ID:    piece,
		Tree:  slices.Clone(c.Tree),
		Yield: lease.Yield{Outputs: c.Outputs, Leaves: c.Leaves, Share: c.Share},
	}
	for i := range u.Tree {
		u.Tree[i].ID = ids.Next()
	}
	forLedger := func(f lease.Failure) lease.Failure {
		f.Host = host
		f.Piece = plain.Cut(f.Piece, limit.Text)
		f.Cause = plain.Cut(f.Cause, limit.Text)
		f.Stderr = plain.Cut(stderr+f.Stderr, 2*limit.Text)
		return f
	}
	for _, f := range c.Failures {
		encoded, _ := cbor.Marshal(forLedger(f)) // a plain struct always encodes
		u.Yield.Failures = append(u.Yield.Failures, encoded...)
	}
	if c.Fatal != nil {
		u.Yield.Fatal = new(forLedger(*c.Fatal))
	}
	return u
}

// vote is one run's claim.
type vote struct {
	by    Host
	claim *claim
	busy  time.Duration // the slot's time in the run, as its host reports it
}

// credit is what v's host earns if v is accepted.
func (v vote) credit() lease.Credit {
	return lease.Credit{Host: v.by.ID, Name: v.by.Name, Leaves: v.claim.Leaves, Busy: v.busy}
}
