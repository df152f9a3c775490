package wire

// Traffic counts one or more hosts' bytes, by the way that they went. Its JSON is public.
type Traffic struct {
	// DataDirect is the data received from neighbours, and DataByBroker that received from the broker.
	DataDirect   uint64 `json:"data_direct" cbor:"1,keyasint,omitempty"`
	DataByBroker uint64 `json:"data_by_broker" cbor:"2,keyasint,omitempty"`
	// RanksDirect and RanksByBroker are ranks' messages, sent and received.
	RanksDirect   uint64 `json:"ranks_direct" cbor:"3,keyasint,omitempty"`
	RanksByBroker uint64 `json:"ranks_by_broker" cbor:"4,keyasint,omitempty"`
	// Uploaded is all that was sent on direct links.
	Uploaded uint64 `json:"uploaded" cbor:"5,keyasint,omitempty"`
}

// Add counts more.
func (t *Traffic) Add(more Traffic) {
	t.DataDirect += more.DataDirect
	t.DataByBroker += more.DataByBroker
	t.RanksDirect += more.RanksDirect
	t.RanksByBroker += more.RanksByBroker
	t.Uploaded += more.Uploaded
}

// RankBytes is the size of the ranks' values in a message.
func (msg *FromHost) RankBytes() (bytes uint64) {
	if msg.Mail == nil {
		return 0
	}
	for i := range msg.Mail.Calls {
		bytes += sizeOf(msg.Mail.Calls[i].Parts)
	}
	return bytes
}

// RankBytes is the size of the ranks' values in a message.
func (msg *ToHost) RankBytes() (bytes uint64) {
	for _, letter := range msg.Letters {
		if letter.Answer != nil {
			bytes += sizeOf(letter.Answer.Parts)
		}
	}
	return bytes
}

func sizeOf(parts [][]byte) (bytes uint64) {
	for _, part := range parts {
		bytes += uint64(len(part))
	}
	return bytes
}
