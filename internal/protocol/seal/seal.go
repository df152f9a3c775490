// Package seal is a client's signature on its tasks. Arguments and files are code, so a host runs no task without
// one, and `javelin results` writes to no path without one.
//
// Checking a signature takes a tenth of the time of the shortest task. So one signature covers a batch of them, as the
// root of a tree of hashes, and each task carries its way to that root.
package seal

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"errors"
	"slices"

	"github.com/javelin/javelin/internal/protocol/task"
)

const (
	// Batch is the most tasks under one signature. A larger one would make each task longer.
	Batch = 1 << depth
	depth = 4

	// These keep a signature, or a hash, from passing for one on anything else.
	tasksContext   = "javelin tasks\x00"
	programContext = "javelin program\x00"
	leafMark       = 0
	branchMark     = 1
)

// ErrBroken is the refusal of a task that its researcher hasn't signed as it is.
var ErrBroken = errors.New("the task isn't signed by its researcher: a broker may have altered it; tell the network's operator")

// Seal shows that a task is in a signed batch.
type Seal struct {
	// Siblings are the hashes that are joined with the task's on its way to the root.
	Siblings []task.Hash `cbor:"1,keyasint,omitempty"`
	Proof    []byte      `cbor:"2,keyasint,omitempty"`
}

// Task is an item of a job of commands. It has a task.Head and a task.Body, encoded.
type Task struct {
	Head []byte `cbor:"1,keyasint"`
	Body []byte `cbor:"2,keyasint"`
	Seal Seal   `cbor:"3,keyasint"`
}

// Label is what is kept of a task. If the task has no files to write, it has only its Head.
type Label struct {
	Head []byte    `cbor:"1,keyasint"`
	Rest task.Hash `cbor:"2,keyasint,omitzero"`
	Seal Seal      `cbor:"3,keyasint,omitzero"`
}

// CampaignOf stands for a job's name, which hosts aren't told. It keeps one name's tasks from passing for another's.
func CampaignOf(name string) task.Hash { return sha256.Sum256([]byte("javelin campaign\x00" + name)) }

// Label ties the task to the hash of its plan.
func (t *Task) Label(plan task.Hash) Label {
	return Label{Head: t.Head, Rest: sha256.Sum256(slices.Concat(plan[:], t.Body)), Seal: t.Seal}
}

func (l *Label) leaf() task.Hash {
	return sha256.Sum256(slices.Concat([]byte{leafMark}, l.Rest[:], l.Head))
}

// branch sorts its two hashes, so that a seal needn't say which side it is on.
func branch(a, b task.Hash) task.Hash {
	if bytes.Compare(a[:], b[:]) > 0 {
		a, b = b, a
	}
	return sha256.Sum256(slices.Concat([]byte{branchMark}, a[:], b[:]))
}

func statement(campaign, root task.Hash) []byte {
	return slices.Concat([]byte(tasksContext), campaign[:], root[:])
}

// Sign seals one to Batch tasks of a plan.
func Sign(tasks []*Task, plan, campaign task.Hash, sign func(statement []byte) []byte) {
	var level []task.Hash
	for _, t := range tasks {
		label := t.Label(plan)
		level = append(level, label.leaf())
		t.Seal = Seal{}
	}
	for height := 0; len(level) > 1; height++ {
		for i, t := range tasks {
			if sibling := i>>height ^ 1; sibling < len(level) {
				t.Seal.Siblings = append(t.Seal.Siblings, level[sibling])
			}
		}
		level = above(level)
	}
	proof := sign(statement(campaign, level[0]))
	for _, t := range tasks {
		t.Seal.Proof = proof
	}
}

func above(level []task.Hash) (next []task.Hash) {
	for pair := range slices.Chunk(level, 2) {
		if len(pair) == 1 {
			next = append(next, pair[0])
		} else {
			next = append(next, branch(pair[0], pair[1]))
		}
	}
	return next
}

// Checker checks the seals of one researcher's campaign. It is for a single goroutine.
type Checker struct {
	Signer   ed25519.PublicKey
	Campaign task.Hash

	passed task.Hash // the root of the last batch that has passed
}

// Check returns ErrBroken unless the task that the label is of was signed.
func (c *Checker) Check(l Label) error {
	if len(l.Seal.Siblings) > depth {
		return ErrBroken
	}
	root := l.leaf()
	for _, sibling := range l.Seal.Siblings {
		root = branch(root, sibling)
	}
	if root != c.passed && !verify(c.Signer, statement(c.Campaign, root), l.Seal.Proof) {
		return ErrBroken
	}
	c.passed = root
	return nil
}

func verify(signer ed25519.PublicKey, statement, proof []byte) bool {
	return len(signer) == ed25519.PublicKeySize && ed25519.Verify(signer, statement, proof)
}

// ProgramStatement is what a client signs for a plan that its Go leaves run.
func ProgramStatement(hash task.Hash) []byte { return append([]byte(programContext), hash[:]...) }

// CheckProgram returns ErrBroken unless a program is this researcher's.
func CheckProgram(signer ed25519.PublicKey, p task.Program) error {
	if !verify(signer, ProgramStatement(p.Hash), p.Proof) {
		return ErrBroken
	}
	return nil
}
