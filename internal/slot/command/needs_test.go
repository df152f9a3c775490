package command

import (
	"testing"

	"github.com/javelin/javelin/internal/protocol/task"
	"github.com/javelin/javelin/internal/storage/tree"
)

func TestEveryTreeThatAHostOpensAsAFileMustBeOne(t *testing.T) {
	newTree := func() *task.Tree {
		packed, err := (&tree.Packer{Inline: task.SmallInput}).Pack(t.Context(), nil)
		if err != nil {
			t.Fatal(err)
		}
		return &packed.Tree
	}
	folder := newTree()
	plan := &task.Plan{Software: &task.Software{Module: newTree()}}
	inputs := []task.Mount{{Path: "/file", Tree: newTree(), IsFile: true}, {Path: "/folder", Tree: folder}}
	whole, err := task.Join(plan, task.Head{}, task.Body{Args: []string{"module"}, Stdin: newTree(), Inputs: inputs})
	if err != nil {
		t.Fatal(err)
	}
	needs, err := new(Runner).needsOf(&job{Task: whole, plan: plan})
	if err != nil || len(needs.wants) != 4 {
		t.Fatalf("got %v, %v", needs, err)
	}
	for i, want := range needs.wants {
		if want.IsFile != (want.Tree != folder) {
			t.Errorf("tree %d: IsFile is %v", i, want.IsFile)
		}
	}
}
