// Package activity defines what hosts say that their slots did and when, and the views of that which people see.
// Package timeline turns the first into the second.
package activity

import "time"

// Kind is what happened to a slot.
type Kind uint8

// The kinds.
const (
	Work  Kind = iota // it started on a piece
	Steal             // it started on one that was stolen
	Idle
	Death
	// Slow is dated at the start of a step that has now lasted SlowAfter. Any other event ends it.
	Slow
)

// SlowAfter is when a step counts as slow.
const SlowAfter = 5 * time.Second

// Event is dated by its age, since hosts' clocks differ.
type Event struct {
	_    struct{} `cbor:",toarray"`
	Slot int
	Kind Kind
	Ago  time.Duration
}

// SlowStep is a leaf, split or join that is still running. Its JSON is public.
type SlowStep struct {
	Host    string `json:"host"`
	Slot    int    `json:"slot"`
	Seconds int64  `json:"seconds"`
}

// View is some of a timeline's rows. Its JSON is public.
type View struct {
	StepSeconds float64 `json:"step_seconds"`
	Steps       int     `json:"steps"`
	// Resumed says that it starts where the job's home restarted or took it over.
	Resumed bool `json:"resumed,omitempty"`
	// Total counts all the rows.
	Total int   `json:"total"`
	Rows  []Row `json:"rows"`
}

// Row is one slot's.
type Row struct {
	Host string `json:"host"`
	Slot int    `json:"slot"`
	// Work has a character for each step: 0 for idle up to 9 for busy, or a space if the slot wasn't there.
	Work string `json:"work"`
	// Steals and Deaths list steps.
	Steals []int `json:"steals,omitempty"`
	Deaths []int `json:"deaths,omitempty"`
}
