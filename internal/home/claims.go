package home

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"strings"
	"time"
)

// The broker's store of data evicts any chunk that no holder holds. A holder is the jobs of one name, or else one
// run of a program. This file decides for how long each holder lasts.

// inputsSuffix sets a holder's inputs apart from its outputs, since only inputs can be sent again.
const inputsSuffix = "-inputs"

// HolderOf names the holder of the outputs of a client's jobs, given their name if they have one.
func HolderOf(client Client, jobName string) string {
	holder := client.Run
	if jobName != "" {
		holder = client.ID + " " + jobName
	}
	return fmt.Sprintf("%s%x", HolderPrefix(client.Researcher), sha256.Sum256([]byte(holder)))
}

// HolderPrefix starts the names of all of a researcher's holders. It suits a file's name, as they do.
func HolderPrefix(researcher string) string { return researcher + "+" }

// InputsOf names the holder of the inputs that go with a holder of outputs.
func InputsOf(holder string) string { return holder + inputsSuffix }

// claims has, for each holder, who still needs it.
type claims struct {
	// counts has the number of the holder's jobs and connections.
	counts map[string]int
	// outputsUntil has how long the outputs last of each holder that has lost its last claim since the start.
	outputsUntil map[string]time.Duration
}

func (c *claims) add(holder string) {
	c.counts[holder]++
	delete(c.outputsUntil, holder)
}

// Claim keeps a holder's data for as long as a client is connected. Call release when it no longer is.
func (t *Table) Claim(holder string, isNamed bool) (release func()) {
	t.claims.add(holder)
	return func() { t.releaseClaim(holder, isNamed) }
}

// releaseClaim gives an unnamed program the grace of its jobs. It may only be cut off, and may
// come back to read the outputs of a job that is long over.
func (t *Table) releaseClaim(holder string, isNamed bool) {
	c := &t.claims
	c.counts[holder]--
	if c.counts[holder] > 0 {
		return
	}
	delete(c.counts, holder)
	c.outputsUntil[holder] = t.now()
	if !isNamed {
		c.outputsUntil[holder] += t.config.Grace
	}
}

// Unclaimed returns those of the store's holders that are to be released now.
func (t *Table) Unclaimed(holders []string) (unclaimed []string) {
	now := t.now()
	if now < ReservedFor {
		return nil // the clients from before a restart are still on their way
	}
	listed := map[string]bool{}
	for _, name := range holders {
		holder, areInputs := strings.CutSuffix(name, inputsSuffix)
		listed[holder] = true
		until, known := t.claims.outputsUntil[holder]
		if !known {
			until = t.config.Grace // the holder is from before the restart
		}
		if t.claims.counts[holder] == 0 && (areInputs || now >= until) {
			unclaimed = append(unclaimed, name)
		}
	}
	maps.DeleteFunc(t.claims.outputsUntil, func(holder string, _ time.Duration) bool { return !listed[holder] })
	return unclaimed
}
