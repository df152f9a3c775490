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
	// outline covers all that counts but the values, and whole those too.
	outline, whole digest
	size           int
}

// address matches what printing a pointer gives, which differs from run to run.
var address = regexp.MustCompile(`0x[0-9a-f]{5,}`)

// readClaim takes any bytes. Those that are no claim get a digest of their own, and so lose the vote.
func readClaim(data []byte) *claim {
	call, err := frame.Read[guest.Call](bytes.NewReader(data), limit.Frame)
	if err != nil {
		sum := sha256.Sum256(data)
		return &claim{outline: sum, whole: sum}
	}
	c := &claim{Call: guest.Call{
		Outputs: call.Outputs, Failures: call.Failures, Fatal: call.Fatal, Leaves: call.Leaves, Share: call.Share,
		Longest: call.Longest, Steps: max(call.Steps, 0), Short: call.Short,
	}, size: len(data) + lease.NodeCost*(1+len(call.Tree))}
	sum := sha256.New()
	fmt.Fprintln(sum, c.Leaves, c.Share, len(call.Tree), len(c.Failures), c.Fatal != nil)
	for _, n := range call.Tree {
		if n.State == lease.Kept {
			n.State = lease.Given
		}
		fmt.Fprintln(sum, n.State, n.Parts)
		c.Tree = append(c.Tree, lease.Node{State: n.State, Parts: n.Parts, Data: n.Data})
	}
	for _, f := range c.failures() {
		fmt.Fprintf(sum, "%d %q %q\n", f.Index, address.ReplaceAllString(f.Piece, ""), address.ReplaceAllString(f.Cause, ""))
	}
	c.outline = digest(sum.Sum(nil))
	for _, values := range c.values() {
		fmt.Fprintln(sum, len(values))
		sum.Write(values)
	}
	c.whole = digest(sum.Sum(nil))
	return c
}

func (c *claim) failures() []lease.Failure {
	if c.Fatal == nil {
		return c.Failures
	}
	return append(slices.Clone(c.Failures), *c.Fatal)
}

// values are the outputs, and then the data of each node.
func (c *claim) values() [][]byte {
	all := [][]byte{c.Outputs}
	for _, n := range c.Tree {
		all = append(all, n.Data)
	}
	return all
}

// update turns c into a step of the ledger. stderr is what the crash that it blames, if any, printed.
func (c *claim) update(piece lease.ID, mint *lease.Mint, host, stderr string) *lease.Update {
	u := &lease.Update{ID: piece, Tree: slices.Clone(c.Tree), Yield: lease.Yield{Outputs: c.Outputs, Leaves: c.Leaves, Share: c.Share}}
	for i := range u.Tree {
		u.Tree[i].ID = mint.Next()
	}
	sign := func(f lease.Failure) lease.Failure {
		f.Host, f.Piece, f.Cause, f.Stderr = host, plain.Cut(f.Piece, limit.Text), plain.Cut(f.Cause, limit.Text), plain.Cut(stderr+f.Stderr, 2*limit.Text)
		return f
	}
	for _, f := range c.Failures {
		encoded, _ := cbor.Marshal(sign(f)) // a plain struct
		u.Yield.Failures = append(u.Yield.Failures, encoded...)
	}
	if c.Fatal != nil {
		u.Yield.Fatal = new(sign(*c.Fatal))
	}
	return u
}

// vote is one run's claim.
type vote struct {
	by    Host
	claim *claim
	busy  time.Duration
}

func (v vote) credit() lease.Credit {
	return lease.Credit{Host: v.by.ID, Name: v.by.Name, Leaves: v.claim.Leaves, Busy: v.busy}
}
