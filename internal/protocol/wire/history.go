package wire

// HistoryMark is a place in the history of a broker's ended jobs. The zero value is its beginning.
type HistoryMark struct {
	// Start differs each time that the broker starts, and Serial counts the jobs that its history has taken since.
	Start  uint64 `cbor:"1,keyasint,omitempty"`
	Serial uint64 `cbor:"2,keyasint,omitempty"`
}

// History is the jobs that have ended since some mark, the oldest first. After a mark of another Start, it has them all.
type History struct {
	Jobs []JobStatus `cbor:"1,keyasint,omitempty"`
	End  HistoryMark `cbor:"2,keyasint"`
}

// JobDetail is what a job's home tells its owner or an operator about one job, running or ended.
type JobDetail struct {
	Status JobStatus `json:"status"`
	// Failures are the last ones.
	Failures []PieceError `json:"failures,omitempty"`
	// Text is the last that an unnamed job has printed. A named job's text is in the journal; see Read.
	Text []HostText `json:"text,omitempty"`
	// TextCut says that the job printed more before the Text.
	TextCut bool `json:"text_cut,omitempty"`
}

// HostText is something that a host's pieces printed.
type HostText struct {
	Host string `json:"host"`
	Text string `json:"text"`
}
