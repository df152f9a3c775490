package seal

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/javelin/javelin/internal/protocol/task"
)

var (
	researcher = ed25519.NewKeyFromSeed(bytes.Repeat([]byte{1}, ed25519.SeedSize))
	stranger   = ed25519.NewKeyFromSeed(bytes.Repeat([]byte{2}, ed25519.SeedSize))
	signer     = researcher.Public().(ed25519.PublicKey)
	plan       = task.Hash{1}
	campaign   = CampaignOf("scan")
)

func signBy(key ed25519.PrivateKey) func([]byte) []byte {
	return func(statement []byte) []byte { return ed25519.Sign(key, statement) }
}

func batchOf(size int, key ed25519.PrivateKey, campaign task.Hash) (tasks []*Task) {
	for i := range size {
		tasks = append(tasks, &Task{Head: fmt.Append(nil, "head ", i), Body: fmt.Append(nil, "body ", i)})
	}
	Sign(tasks, plan, campaign, signBy(key))
	return tasks
}

func newChecker() *Checker { return &Checker{Signer: signer, Campaign: campaign} }

func TestEachTaskOfABatchOfAnySizePassesAlone(t *testing.T) {
	for size := 1; size <= Batch; size++ {
		for i, sealed := range batchOf(size, researcher, campaign) {
			arrived, err := task.Decode[Task](task.Encode(sealed))
			if err := errors.Join(err, newChecker().Check(arrived.Label(plan))); err != nil {
				t.Errorf("task %d of %d: %v", i, size, err)
			}
		}
	}
}

func TestATaskThatIsSignedAgainPasses(t *testing.T) {
	tasks := batchOf(4, researcher, campaign)[:3]
	Sign(tasks, plan, campaign, signBy(researcher))
	if err := newChecker().Check(tasks[0].Label(plan)); err != nil {
		t.Error(err)
	}
}

func TestAnAlteredSwappedOrOtherJobsTaskIsRefused(t *testing.T) {
	tasks := batchOf(Batch, researcher, campaign)
	own, other := tasks[0], tasks[5]
	labelOf := func(head, body []byte, seal Seal) Label { return (&Task{head, body, seal}).Label(plan) }
	withSiblings := func(siblings ...task.Hash) Label { return labelOf(own.Head, own.Body, Seal{siblings, own.Seal.Proof}) }
	forged := map[string]Label{
		"other outputs":              labelOf([]byte("head x"), own.Body, own.Seal),
		"other arguments":            labelOf(own.Head, []byte("body x"), own.Seal),
		"a byte moved to the head":   labelOf(slices.Concat(own.Body[:1], own.Head), own.Body[1:], own.Seal),
		"another task's head":        labelOf(other.Head, own.Body, own.Seal),
		"another task's seal":        labelOf(own.Head, own.Body, other.Seal),
		"no seal":                    labelOf(own.Head, own.Body, Seal{}),
		"a sibling too few":          withSiblings(own.Seal.Siblings[1:]...),
		"a sibling too many":         withSiblings(append(slices.Clone(own.Seal.Siblings), task.Hash{})...),
		"another plan":               own.Label(task.Hash{2}),
		"another job's":              batchOf(2, researcher, CampaignOf("other"))[0].Label(plan),
		"another researcher's":       batchOf(2, stranger, campaign)[0].Label(plan),
		"a branch passed for a task": branchAsTask(own),
	}
	// A checker remembers the last batch that has passed, which must let no forgery through.
	remembering := newChecker()
	if err := remembering.Check(other.Label(plan)); err != nil {
		t.Fatal(err)
	}
	for name, label := range forged {
		for _, checker := range []*Checker{newChecker(), remembering, remembering} {
			if err := checker.Check(label); !errors.Is(err, ErrBroken) {
				t.Errorf("%s: got %v", name, err)
			}
		}
	}
}

// branchAsTask returns a label whose bytes are those of the branch above a task.
func branchAsTask(sealed *Task) Label {
	label := sealed.Label(plan)
	pair := []task.Hash{label.leaf(), label.Seal.Siblings[0]}
	slices.SortFunc(pair, func(a, b task.Hash) int { return bytes.Compare(a[:], b[:]) })
	return Label{Rest: pair[0], Head: pair[1][:], Seal: Seal{label.Seal.Siblings[1:], label.Seal.Proof}}
}

func TestAKeyOfTheWrongSizePassesNothing(t *testing.T) {
	checker := Checker{Signer: signer[1:], Campaign: campaign}
	if err := checker.Check(batchOf(1, researcher, campaign)[0].Label(plan)); !errors.Is(err, ErrBroken) {
		t.Errorf("got %v", err)
	}
}

func TestOnlyTheResearchersOwnProgramPasses(t *testing.T) {
	proof := ed25519.Sign(researcher, ProgramStatement(plan))
	if err := CheckProgram(signer, task.Program{Hash: plan, Proof: proof}); err != nil {
		t.Error(err)
	}
	for name, program := range map[string]task.Program{
		"another program":         {Hash: task.Hash{2}, Proof: proof},
		"another researcher's":    {Hash: plan, Proof: ed25519.Sign(stranger, ProgramStatement(plan))},
		"a signature on its hash": {Hash: plan, Proof: ed25519.Sign(researcher, plan[:])},
	} {
		if err := CheckProgram(signer, program); !errors.Is(err, ErrBroken) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
