package mail

import "github.com/javelin/javelin/internal/protocol/lease"

// Order goes from the home to an office. Each order that every office gets has the next Generation.
type Order struct {
	Generation int `cbor:"1,keyasint,omitempty"`
	// Open ends the seat's ranks, and gives it a new office.
	Open *Opening `cbor:"2,keyasint,omitempty"`
	// Luggage and Start are those of a rank that the next Roster puts in this office.
	Luggage *Luggage `cbor:"3,keyasint,omitempty"`
	Start   *Start   `cbor:"4,keyasint,omitempty"`
	// Roster and Survey are each answered with a Heard. Before that, a Survey gets each rank's Standing.
	Roster *Roster `cbor:"5,keyasint,omitempty"`
	Survey bool    `cbor:"6,keyasint,omitempty"`
	// Saved lets the ranks go on from a checkpoint.
	Saved *Saved `cbor:"7,keyasint,omitempty"`
	// AllIdle says that each rank waits for a message with OwnTag, and so gets an answer from Nobody.
	AllIdle bool `cbor:"8,keyasint,omitempty"`
	// Logged is how many more of the office's Choices the home has.
	Logged int `cbor:"9,keyasint,omitempty"`
}

// Opening describes a new office.
type Opening struct {
	Office Office `cbor:"1,keyasint"`
	Ranks  int    `cbor:"2,keyasint"`
	// Room is how many bytes of past messages it may keep.
	Room int `cbor:"3,keyasint"`
	// Saved is the checkpoint that its ranks start from. The zero value is the job's beginning.
	Saved Saved `cbor:"4,keyasint"`
}

// Saved describes a checkpoint.
type Saved struct {
	Number    int `cbor:"1,keyasint,omitempty"`
	NextGroup int `cbor:"2,keyasint,omitempty"`
}

// Roster says where the ranks run. An office that it lacks is closed, and is no longer listened to.
type Roster struct {
	Offices []Office `cbor:"1,keyasint"`
	// Where has each rank's office, or zero.
	Where []Office `cbor:"2,keyasint"`
}

// Luggage is a part of what a rank needs in order to run again.
type Luggage struct {
	Rank    int      `cbor:"1,keyasint,omitempty"`
	State   []byte   `cbor:"2,keyasint,omitempty"`
	Prelude []Entry  `cbor:"3,keyasint,omitempty"`
	Unread  []Unread `cbor:"4,keyasint,omitempty"`
	Groups  []Group  `cbor:"5,keyasint,omitempty"`
	Choices []Choice `cbor:"6,keyasint,omitempty"`
}

// Group is a sub-group that outlasts checkpoints.
type Group struct {
	_       struct{} `cbor:",toarray"`
	Number  int
	Members []int
}

// Choice is an outcome that a rank's next run couldn't work out again.
type Choice struct {
	_    struct{} `cbor:",toarray"`
	Rank int
	// Index counts the rank's choices since the last checkpoint.
	Index int
	// Sender is whose message a receive or a probe found. It is Nobody if there was none, and Any for a reading of the Clock.
	Sender int
	Clock  float64
}

// Note goes from an office to the home.
type Note struct {
	// Generation is that of the latest Order.
	Generation int      `cbor:"1,keyasint,omitempty"`
	Choices    []Choice `cbor:"2,keyasint,omitempty"`
	Heard      *Heard   `cbor:"3,keyasint,omitempty"`
	Idle       *Idle    `cbor:"4,keyasint,omitempty"`
	// Luggage comes before the Standing of a rank that is in group.Save.
	Luggage  *Luggage  `cbor:"5,keyasint,omitempty"`
	Standing *Standing `cbor:"6,keyasint,omitempty"`
	Returned *Returned `cbor:"7,keyasint,omitempty"`
	// Failure ends the job. Its Index is the rank that failed, or negative if the fault is no one rank's.
	Failure *lease.Failure `cbor:"8,keyasint,omitempty"`
	Strayed *Strayed       `cbor:"9,keyasint,omitempty"`
	// Calls counts the ranks' calls since the last such note. Furthest is the most that one has made since the checkpoint.
	Calls    int `cbor:"10,keyasint,omitempty"`
	Furthest int `cbor:"11,keyasint,omitempty"`
}

// Heard says that the home now has every Choice that the office knows of.
type Heard struct {
	// LogGone says that the office has dropped messages which a lost rank would need again.
	LogGone bool `cbor:"1,keyasint,omitempty"`
}

// Idle says that none of an office's ranks can go on.
type Idle struct {
	// The Balances of all offices add up to zero if no packet is under way.
	Balance uint64 `cbor:"1,keyasint,omitempty"`
	// Surplus is the messages that its ranks have sent, less those that have reached them.
	Surplus int `cbor:"2,keyasint,omitempty"`
	Unread  int `cbor:"3,keyasint,omitempty"`
}

// Standing is what a rank waits in.
type Standing struct {
	Rank int  `cbor:"1,keyasint,omitempty"`
	Call Call `cbor:"2,keyasint"` // without its parts
	// Repeats says that the rank has yet to get as far as its earlier run.
	Repeats   bool `cbor:"3,keyasint,omitempty"`
	NextGroup int  `cbor:"4,keyasint,omitempty"`
}

// Returned is a rank's result.
type Returned struct {
	Rank   int    `cbor:"1,keyasint,omitempty"`
	Result []byte `cbor:"2,keyasint,omitempty"`
}

// Strayed tells of a rank that ran again, and Made another call than the one that it Was seen to make before.
type Strayed struct {
	Rank int    `cbor:"1,keyasint,omitempty"`
	Made string `cbor:"2,keyasint"`
	Was  string `cbor:"3,keyasint"`
}
