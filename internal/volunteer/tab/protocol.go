// Package tab makes a host of a browser's tab. The host is the usual Go code, which runs
// here beside the broker, and its slots are Web Workers at the far end of a WebSocket.
//
// Text messages are JSON. A binary one is a byte for its kind, four for a slot's number, and data.
// The page is served by the same program, so none of this is a public format.
package tab

import "github.com/javelin/javelin/internal/transport/identity"

// version makes a page that was loaded before an upgrade load itself again. link.js has it too.
const version = 2

// The kinds of binary message.
const (
	kindTalk    = iota // frames between a guest and its host
	kindPrinted        // from a guest
	kindProgram        // the next part of the program on offer, to the page; the number is the offer's
)

const (
	// headSize is what a binary message's kind and number take.
	headSize = 5
	// partFromPage bounds the data that follows them in a page's message.
	partFromPage = 64 << 10
	// partToPage is smaller. A page gives a sign of life only after a whole message, which a slow link must
	// therefore carry within the heartbeat's timeout.
	partToPage = 16 << 10
)

// fromPage is a hello, a new wish, a receipt, the end of a slot, or just a sign of life.
type fromPage struct {
	Version  int              `json:"version"`
	Key      string           `json:"key"`
	Name     string           `json:"name"`
	Identity identity.Visitor `json:"identity"`

	Wish    *wish    `json:"wish"`
	Receipt *receipt `json:"receipt"`

	Exited uint32 `json:"exited"`
	Cause  string `json:"cause"`
	// Unfit says that the guest never ran.
	Unfit bool `json:"unfit"`
	// TooDeep says that the guest ran out of the browser's call stack, which is far smaller than an agent's.
	TooDeep bool `json:"too_deep"`
}

// wish is what a page wants to lend.
type wish struct {
	// Slots is zero to pause.
	Slots int `json:"slots"`
	// Memory is each slot's, in bytes. The page chooses it, since it tells its visitor before it connects.
	Memory int64 `json:"memory"`
}

// toPage has just one field set, but for the Program that goes with a Start. With none it is the heartbeat.
type toPage struct {
	// These end the visit. After Postponed the page tries again, and Reload asks it to load itself again.
	Refusal   string `json:"refusal,omitempty"`
	Postponed string `json:"postponed,omitempty"`
	NeedKey   bool   `json:"need_key,omitempty"`
	Reload    bool   `json:"reload,omitempty"`

	Identity *identity.Visitor `json:"identity,omitempty"`
	Status   *status           `json:"status,omitempty"`
	// Paused says that all work is handed back, and that the last status has counted all that was done.
	Paused bool `json:"paused,omitempty"`

	Offer *offer `json:"offer,omitempty"`
	// Withdrawn says that no slot waits for the program on offer any more.
	Withdrawn bool `json:"withdrawn,omitempty"`

	// Start and Stop are slots' numbers. Program is the place of the program that the new slot runs.
	Start   uint32 `json:"start,omitempty"`
	Program int    `json:"program,omitempty"`
	Stop    uint32 `json:"stop,omitempty"`
}

// offer asks a page to compile a program. The page answers with receipts, until it has all of it.
type offer struct {
	Number uint32 `json:"number"`
	// Place is where the page is to keep the compiled program.
	Place int `json:"place"`
	// Hash is the program's SHA-256, and Size its length in gzip's format, in which it travels.
	Hash string `json:"hash"`
	Size int    `json:"size"`
	// Patch limits the program's memory. The page applies it after it has checked the hash.
	Patch patch `json:"patch"`
}

// receipt says how many bytes of an offer the page has, from this visit or an earlier one.
type receipt struct {
	Offer uint32 `json:"offer"`
	Has   int    `json:"has"`
}
