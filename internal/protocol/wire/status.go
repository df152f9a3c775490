package wire

import (
	"github.com/javelin/javelin/internal/protocol/activity"
	"github.com/javelin/javelin/internal/protocol/membership"
)

// Status is a broker's state or, merged, a network's. Its JSON is public.
type Status struct {
	Network membership.Face `json:"network,omitzero"`
	Brokers []BrokerStatus  `json:"brokers"`
	Hosts   []HostStatus    `json:"hosts"`
	// Paused hosts are connected, but lend nothing for now.
	Paused  []HostStatus `json:"paused_hosts,omitempty"`
	Jobs    []JobStatus  `json:"jobs"`
	Credits []Account    `json:"credits,omitempty"`
	Recent  []JobStatus  `json:"recent,omitempty"`
	// History is nil from a broker of release 1. Merged, it has no End.
	History *History `json:"-" cbor:"history,omitempty"`
}

// BrokerStatus describes a broker, whose name is its address.
type BrokerStatus struct {
	Name      string   `json:"name"`
	Secondary bool     `json:"secondary"`
	LendsTo   []string `json:"lends_to"`
	Hosts     int      `json:"hosts"`
	MaxHosts  int      `json:"max_hosts"`
	Slots     int      `json:"slots"`
	// Traffic is that of all its own hosts, since it started.
	Traffic Traffic `json:"traffic,omitzero"`
	// ID is from the broker's certificate, and stays when its address changes. The asker fills it in.
	ID string `json:"id,omitempty"`
	// Error is set if the broker is listed but didn't answer.
	Error string `json:"error,omitempty"`
	// SeenAt, with an Error, is when a dashboard last had an answer, in Unix milliseconds.
	SeenAt int64 `json:"seen_ms,omitempty"`
}

// HostStatus describes a host.
type HostStatus struct {
	Name     string `json:"name"`
	ID       string `json:"id"`
	Broker   string `json:"broker"`
	Platform string `json:"platform"`
	Slots    int    `json:"slots"`
	Busy     int    `json:"busy"`
	Benched  bool   `json:"benched"`
	Browser  bool   `json:"browser"`
	// CPU is each slot's percent of a core. A host of release 1 doesn't tell.
	CPU int `json:"cpu_percent,omitempty"`
	// SlotMemory is the most that a slot may have, and Disk the most that a command may.
	SlotMemory int64 `json:"slot_memory,omitempty"`
	Disk       int64 `json:"disk,omitempty"`
	// Commands is on, wasm or off.
	Commands string `json:"commands,omitempty"`
	// Selective says that the host works only for some researchers, and Draining that it is only finishing its leaves.
	Selective bool  `json:"selective,omitempty"`
	Draining  bool  `json:"draining,omitempty"`
	Pause     Pause `json:"paused,omitempty"`
	// Frozen counts the leaves that it keeps in memory, to go on with later.
	Frozen int `json:"frozen,omitempty"`
	// Peers says that it takes direct links. Its Traffic counts from when it connected.
	Peers   bool    `json:"peers,omitempty"`
	Traffic Traffic `json:"traffic,omitzero"`
}

// JobStatus describes a job.
type JobStatus struct {
	ID         string              `json:"id"`
	Name       string              `json:"name,omitempty"`
	Number     int                 `json:"number,omitempty"`
	Owner      string              `json:"owner"`
	Researcher string              `json:"researcher"`
	Attached   bool                `json:"attached"`
	Program    string              `json:"program"`
	Client     string              `json:"client"`
	Broker     string              `json:"broker"`
	State      string              `json:"state"`
	Reason     string              `json:"reason,omitempty"`
	Steal      string              `json:"steal"`
	Verify     string              `json:"verify,omitempty"`
	Seconds    int64               `json:"seconds"`
	Leaves     uint64              `json:"leaves"`
	Hosts      int                 `json:"hosts"`
	Slots      int                 `json:"slots"`
	Steals     uint64              `json:"steals"`
	Requeued   uint64              `json:"requeued"`
	Backups    uint64              `json:"backups"`
	Held       []Held              `json:"held"`
	Slowest    []activity.SlowStep `json:"slowest,omitempty"`
	// Share estimates the part that is done, and Rate is in leaves a second.
	Share       float64 `json:"share"`
	Rate        float64 `json:"rate"`
	SecondsLeft int64   `json:"seconds_left,omitempty"`
	// Items counts all of a Map's or a pool's so far, and Reused those among them whose results were kept.
	Items    uint64 `json:"items,omitempty"`
	Reused   uint64 `json:"reused,omitempty"`
	Failures uint64 `json:"failures"`
	// Errors are the last few of those.
	Errors []PieceError `json:"errors,omitempty"`
	// Purpose is the operator's line on the job's researcher.
	Purpose string `json:"purpose,omitempty"`
	// BeganAt and EndedAt are Unix times in milliseconds. A broker of release 1 tells neither.
	BeganAt int64 `json:"began_ms,omitempty"`
	EndedAt int64 `json:"ended_ms,omitempty"`
	// Ranks, unless zero, is the size of the job's group. Such a job has no leaves or share to count while it runs.
	Ranks int `json:"ranks,omitempty"`
	// Commands says that the job's items are the tasks of `javelin run`.
	Commands bool `json:"commands,omitempty"`
	// Kept says that the job has a name, and that its home still has its results and printed text.
	Kept bool `json:"kept,omitempty"`
	// Stale is a dashboard's word that the job's home no longer answers, so that the rest is as it last was.
	Stale bool `json:"stale,omitempty"`
}

// StateMoved is the State of a job that has gone on at another home.
const StateMoved = "moved"

// PieceError is the failure of a piece or, with none, of its job.
type PieceError struct {
	Piece string `json:"piece"`
	Host  string `json:"host"`
	Cause string `json:"cause"`
}

// Held is one of a job's pieces on a host or a lending broker, and the time since it last changed.
type Held struct {
	By      string `json:"by"`
	Seconds int64  `json:"seconds"`
	Backups int    `json:"backups"`
	// Frozen says that the piece's leaf stands still, on a host that is paused or away, or has another job.
	Frozen bool `json:"frozen,omitempty"`
}

// Ended reports whether the job is only kept: it is over, or its program has stopped it.
func (j JobStatus) Ended() bool { return j.State != "running" && j.State != "waiting" }

// Account is one host's. Its JSON is public.
type Account struct {
	ID     string `json:"id"`
	Name   string `json:"name"`
	Leaves uint64 `json:"leaves"`
	// Seconds is the time that its slots spent on accepted work.
	Seconds float64 `json:"seconds"`
	// Checks counts those of verified jobs that it has passed since it last failed one.
	Checks int `json:"checks"`
}
