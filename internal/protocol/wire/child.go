package wire

import "time"

// HostHello is what a host lends.
type HostHello struct {
	Slots int   `cbor:"1,keyasint"`
	Class Class `cbor:"2,keyasint"`
	// Jobs are those that it went on with while it was away, and their slots.
	Jobs map[JobID]int `cbor:"3,keyasint,omitempty"`
	// Memory is the most that a slot may have.
	Memory int64 `cbor:"4,keyasint"`
	// Allow, unless empty, lists the only researchers that it works for.
	Allow   []string `cbor:"5,keyasint,omitempty"`
	Browser bool     `cbor:"6,keyasint,omitempty"`
	// UsualMemory, unless zero, is what a slot has if its job asks for no more.
	UsualMemory int64 `cbor:"7,keyasint,omitempty"`
	// ChecksScores says that the host starts a job afresh if it has a better score than the job's Start.
	ChecksScores bool `cbor:"8,keyasint,omitempty"`
	// Instance differs between two running hosts, even if they have copies of one identity.
	Instance string   `cbor:"9,keyasint,omitempty"`
	Features Features `cbor:"10,keyasint,omitempty"`
	// Disk is the most that a command may have, with its software and inputs.
	Disk int64 `cbor:"11,keyasint,omitempty"`
	// Share, unless zero, is each slot's percent of a core.
	Share int `cbor:"12,keyasint,omitempty"`
	// Speed, unless zero, is that of each slot, in percent of a usual core.
	Speed int `cbor:"13,keyasint,omitempty"`
	// Freezes says that the host can keep a leaf in memory while another job has its slot.
	Freezes bool `cbor:"14,keyasint,omitempty"`
	// Pause, unless empty, is why the host lends nothing for now. It connects again when it does.
	Pause Pause `cbor:"15,keyasint,omitempty"`
	// SeeksHome says that the host would rather wait for its own broker, unless this one is the home of one of its Jobs.
	SeeksHome bool `cbor:"16,keyasint,omitempty"`
	// Peers is nil unless the host takes direct links.
	Peers *PeerOffer `cbor:"17,keyasint,omitempty"`
}

// Pause is why a host doesn't work. It completes the sentence "The host is paused".
type Pause string

// The causes of a pause.
const (
	PausedByHand    Pause = "by its volunteer"
	PausedOnBattery Pause = "on battery"
	PausedForHours  Pause = "outside its hours"
	PausedWhileBusy Pause = "while its machine is busy"
)

// StickFor is how long a child with work in hand waits for its broker to restart, before it turns to another.
const StickFor = 12 * time.Second

// KeepLongFor is how long a child with no parent keeps its long leaves, and their results.
const KeepLongFor = 7 * 24 * time.Hour

// LenderHello offers a broker's hosts to a primary.
type LenderHello struct {
	Secondary bool          `cbor:"1,keyasint,omitempty"`
	Jobs      map[JobID]int `cbor:"2,keyasint,omitempty"`
	// ChecksScores is as in a HostHello.
	ChecksScores bool     `cbor:"3,keyasint,omitempty"`
	Features     Features `cbor:"4,keyasint,omitempty"`
}
