package wire

// Status is a broker's state or, merged, a network's. Its JSON is public.
type Status struct {
	Brokers []BrokerStatus `json:"brokers"`
	Hosts   []HostStatus   `json:"hosts"`
	Jobs    []JobStatus    `json:"jobs"`
}

// BrokerStatus describes a broker, whose name is its address.
type BrokerStatus struct {
	Name     string `json:"name"`
	Hosts    int    `json:"hosts"`
	MaxHosts int    `json:"max_hosts"`
	Slots    int    `json:"slots"`
	// Error is set if the broker is listed but didn't answer.
	Error string `json:"error,omitempty"`
}

// HostStatus describes a host.
type HostStatus struct {
	Name     string `json:"name"`
	ID       string `json:"id"`
	Broker   string `json:"broker"`
	Platform string `json:"platform"`
	Slots    int    `json:"slots"`
	Busy     int    `json:"busy"`
}

// JobStatus describes a job.
type JobStatus struct {
	ID       string  `json:"id"`
	Program  string  `json:"program"`
	Client   string  `json:"client"`
	Broker   string  `json:"broker"`
	State    string  `json:"state"`
	Reason   string  `json:"reason,omitempty"`
	Steal    string  `json:"steal"`
	Seconds  float64 `json:"seconds"`
	Leaves   uint64  `json:"leaves"`
	Hosts    int     `json:"hosts"`
	Slots    int     `json:"slots"`
	Steals   uint64  `json:"steals"`
	Requeued uint64  `json:"requeued"`
}
