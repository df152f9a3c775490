package mail

// Office names the part of a seat that passes its ranks' messages, for one life of those ranks. Zero is none.
type Office int32

// The bounds on a Packet's two parts.
const (
	MaxHead = 256 << 10
	MaxBody = 256 << 10
)

// Packet goes from one office to another, by any route, and maybe by two. Only offices read it.
//
// To and from the home it travels as a Call and as a Letter, in fields that hosts and brokers of release 1 pass on.
type Packet struct {
	From, To   Office
	Head, Body []byte
	// ByHome forbids a direct route, since the home must first have the Notes that were sent before.
	ByHome bool
	// Race, unless zero, numbers a packet that takes both routes, to show which is faster.
	Race uint32
}

// Size is the memory that a packet is charged for.
func (p *Packet) Size() int {
	const overhead = 128
	return overhead + len(p.Head) + len(p.Body)
}

// Call is the packet on its way from a seat.
func (p *Packet) Call() Call {
	return Call{Kind: Relaying, Token: uint64(p.From), To: int(p.To), Parts: [][]byte{p.Head, p.Body}, ByHome: p.ByHome, Race: p.Race}
}

// Packet undoes Packet.Call. It reports whether the call is one.
func (c *Call) Packet() (Packet, bool) {
	if c.Kind != Relaying || len(c.Parts) != 2 || len(c.Parts[0]) > MaxHead || len(c.Parts[1]) > MaxBody {
		return Packet{}, false
	}
	return Packet{From: Office(c.Token), To: Office(c.To), Head: c.Parts[0], Body: c.Parts[1], ByHome: c.ByHome, Race: c.Race}, true
}

// Letter is the packet on its way to a seat.
func (p *Packet) Letter() Letter {
	return Letter{Answer: &Answer{Rank: int(p.From), Tag: int(p.To), Parts: [][]byte{p.Head, p.Body}}, Race: p.Race}
}

// Packet undoes Packet.Letter. It reports whether the letter is one.
func (l *Letter) Packet() (Packet, bool) {
	if !l.IsForOffice() || len(l.Answer.Parts) != 2 {
		return Packet{}, false
	}
	a := l.Answer
	return Packet{From: Office(a.Rank), To: Office(a.Tag), Head: a.Parts[0], Body: a.Parts[1], Race: l.Race}, true
}

// IsForOffice reports whether the letter is a Packet or, if it has one part, an Order.
func (l *Letter) IsForOffice() bool { return l.Answer != nil && len(l.For) == 0 }

// Routes tell a host of one of its seats' office, and of the job's offices that it may reach directly.
type Routes struct {
	Own        Office      `cbor:"1,keyasint,omitempty"`
	Neighbours []Neighbour `cbor:"2,keyasint,omitempty"`
}

// Neighbour is a host of the job that takes direct links.
type Neighbour struct {
	Card    Card     `cbor:"1,keyasint"`
	Offices []Office `cbor:"2,keyasint"`
}

// Card is how a broker introduces a host that takes direct links.
type Card struct {
	ID string `cbor:"1,keyasint"`
	// Addresses are where the host may be listening, each an IP address and a port.
	Addresses []string `cbor:"2,keyasint,omitempty"`
}
