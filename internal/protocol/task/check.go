package task

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/javelin/javelin/internal/protocol/limit"
)

// Task is all of one, with its plan's part filled in.
type Task struct {
	Head
	Body
}

// Join puts a task together, and checks all that a host relies on. The trees are checked as they are read.
func Join(plan *Plan, head Head, body Body) (*Task, error) {
	t := &Task{Head: head, Body: body}
	if t.Software == nil {
		t.Software = plan.Software
	}
	if t.Software == nil || t.Software.Program == "" && t.Software.Module == nil || len(t.Args) == 0 {
		return nil, errors.New("it has no program")
	}
	t.Body.Inputs = slices.Concat(plan.Inputs, body.Inputs)
	return t, errors.Join(t.checkWords(), t.checkMounts(), t.checkPaths())
}

// Mounts lists the software's and then the inputs. A later one covers an earlier one.
func (t *Task) Mounts() []Mount { return slices.Concat(t.Software.Mounts, t.Body.Inputs) }

func (t *Task) checkWords() error {
	size := 0
	for _, word := range slices.Concat([]string{t.Software.Program}, t.Args, t.Env, t.Software.Env) {
		if strings.ContainsRune(word, 0) {
			return errors.New("an argument or a variable has a zero byte, which no program can be given")
		}
		size += len(word) + 1
	}
	if size > limit.Arguments {
		return fmt.Errorf("its arguments and variables take over %s; put them in a file", limit.MiB(limit.Arguments))
	}
	return nil
}

func (t *Task) checkMounts() error {
	mounts := t.Mounts()
	if len(mounts) > limit.Mounts {
		return fmt.Errorf("it has over %d inputs and libraries; name their folder instead", limit.Mounts)
	}
	for _, m := range mounts {
		isLink := m.Link != ""
		isFolder := !isLink && !m.IsFile
		if !IsAbsolute(m.Path) || IsReserved(m.Path) || isLink == (m.Tree != nil) || m.Path == "/" && !isFolder {
			return fmt.Errorf("nothing can be put at %.200q", m.Path)
		}
		if isLink && !IsTarget(m.Link) {
			return fmt.Errorf("the link %.200q has a target that no link can have", m.Path)
		}
	}
	return nil
}

func (t *Task) checkPaths() error {
	if len(t.Outs) > limit.Outs || len(t.Folders) > 2*limit.Outs {
		return fmt.Errorf("it has over %d outputs; name their folder, or a pattern", limit.Outs)
	}
	below := slices.Clone(t.Folders)
	for _, out := range t.Outs {
		if out.Path != "." {
			below = append(below, out.Path)
		}
	}
	for _, name := range []string{t.Checkpoint, t.Stdout} {
		if name != "" {
			below = append(below, name)
		}
	}
	for _, name := range below {
		if !IsBelow(name) {
			return fmt.Errorf("%.200q isn't inside the task's folder", name)
		}
	}
	if t.Dir != "" && !IsAbsolute(t.Dir) {
		return fmt.Errorf("it can't start in %.200q", t.Dir)
	}
	return nil
}
