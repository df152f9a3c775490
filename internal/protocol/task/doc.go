// Package task describes runs of an existing program: what a client sends to hosts, and what they answer.
// It is part of the protocol: add fields, and never renumber one.
//
// A job of commands is a pool. Its guest is a [Plan], which has what all tasks share, and is signed as any guest is.
// Each item is a task under a seal (see package seal), and each result a [Result]. A Go leaf makes a [Call] instead.
//
// Paths have slashes on every system. Those of mounts are absolute. Those of outputs are relative to [Folder].
package task
