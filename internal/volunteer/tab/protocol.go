// Package tab makes a host of a browser's tab. The host is the usual Go code, which runs
// here beside the broker, and its slots are Web Workers at the far end of a WebSocket.
//
// Text messages are JSON. A binary one is a byte for its kind, four for a slot's number, and data.
// The page is served by the same program, so none of this is a public format.
package tab

import (
	"github.com/javelin/javelin/host"
	"github.com/javelin/javelin/internal/transport/identity"
)

// version makes a page that was loaded before an upgrade load itself again. volunteer.js has it too.
const version = 1

// The kinds of binary message.
const (
	kindTalk    = iota // frames between a guest and its host
	kindPrinted        // from a guest
	kindProgram        // a part of a guest's program, to the page; the number is the program's place there
)

const (
	// headSize is what a binary message's kind and number take.
	headSize = 5
	// partSize bounds the data that follows them.
	partSize = 64 << 10
)

// fromPage is a hello, a new number of slots, the end of a slot, or just a sign of life.
type fromPage struct {
	Version  int              `json:"version"`
	Key      string           `json:"key"`
	Name     string           `json:"name"`
	Identity identity.Visitor `json:"identity"`
	// Memory is the device's, in GiB, if the browser tells.
	Memory float64 `json:"memory"`
	// Slots is zero to pause.
	Slots *int `json:"slots"`

	Exited uint32 `json:"exited"`
	Cause  string `json:"cause"`
	// Unfit says that the guest never ran.
	Unfit bool `json:"unfit"`
	// TooDeep says that the guest ran out of the browser's call stack, which is far smaller than an agent's.
	TooDeep bool `json:"too_deep"`
}

// toPage has just one field set, but for the Program that goes with a Start.
type toPage struct {
	// Refusal ends the visit, and Reload asks the page to load itself again.
	Refusal string `json:"refusal,omitempty"`
	NeedKey bool   `json:"need_key,omitempty"`
	Reload  bool   `json:"reload,omitempty"`

	Identity *identity.Visitor `json:"identity,omitempty"`
	Status   *status           `json:"status,omitempty"`
	// Compile is the place of the program whose parts have just been sent.
	Compile *int `json:"compile,omitempty"`
	// Start and Stop are slots' numbers. Program is the place of the program that the new slot runs.
	Start   uint32 `json:"start,omitempty"`
	Program int    `json:"program"`
	Stop    uint32 `json:"stop,omitempty"`
}

type status struct {
	host.Status
	Trouble string `json:"trouble"`
}
