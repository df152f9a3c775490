package membership

// Card is how a broker introduces a host that takes direct links.
type Card struct {
	ID string `cbor:"1,keyasint"`
	// Addresses are where the host may be listening, each an IP address and a port.
	Addresses []string `cbor:"2,keyasint,omitempty"`
}
