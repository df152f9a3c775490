package group

import (
	"errors"
	"fmt"
	"iter"
	"strings"

	"github.com/javelin/javelin/internal/slot/ranks"
	"github.com/javelin/javelin/internal/slot/symbols"
)

// Restore sets *state to the caller's part of the last [Save], and reports whether there is one.
// Call it once, after any setting up and just before the main loop. Calls before it are repeated by
// every rank that runs again; those after it only since the last checkpoint.
func Restore[S any](g *Group, state *S) (found bool, err error) {
	if g.own.Restored {
		return false, failed("Restore", errors.New("this rank has called it before; call it once, before the main loop"))
	}
	a, err := askToRestore(g)
	if err != nil {
		return false, err
	}
	g.own.Restored = true
	g.own.Checkpoints = a.Checkpoints
	if len(a.Parts) == 0 {
		return false, nil
	}
	saved, err := decode[S](a.Parts[0])
	if err == nil && len(saved) == 1 {
		*state = saved[0]
		return true, nil
	}
	return false, failed("Restore", fmt.Errorf("the checkpoint doesn't hold a %s; give Save and Restore one type", typeName[S]()))
}

// Save makes a checkpoint of each rank's state, and returns when that is on the broker's disk. All the
// job's ranks call it, on the world. What a rank does next must be what it would do after a
// [Restore] of that state.
func Save[S any](g *Group, state S) error {
	if g.number != 0 || !g.own.Restored {
		return failed("Save", errors.New("call it on the group from World, and after Restore"))
	}
	a, err := send(g, ranks.Call{Kind: ranks.Checkpoint, Name: "Save"}, []S{state})
	if err != nil {
		return err
	}
	g.own.Checkpoints = a.Checkpoints
	return nil
}

// askToRestore stays a function of its own, so that neverRestores can look for it.
//
//go:noinline
func askToRestore(g *Group) (ranks.Answer, error) {
	return g.call(ranks.Call{Kind: ranks.Restore, Name: "Restore"})
}

// neverRestores reports whether the linker has found no way to reach Restore. A slot then needn't keep all that its ranks
// receive, as it must until they call that. It looks for itself too, since a table without it proves nothing.
func neverRestores() bool { return lacksRestore(symbols.Backward()) }

func lacksRestore(functions iter.Seq[symbols.Function]) bool {
	foundItself := false
	for function := range functions {
		switch _, name, _ := strings.Cut(function.Name, "/work/group."); name {
		case "askToRestore":
			return false
		case "neverRestores":
			foundItself = true
		}
	}
	return foundItself
}
