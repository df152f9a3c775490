package mail

import (
	"encoding/binary"
	"errors"
	"io"
)

// Frame is what a direct link between two hosts carries. Its Packet has no To if it only acknowledges.
type Frame struct {
	// Got counts the packets that its sender has had on the link.
	Got    uint32
	Packet Packet
}

// A frame starts with six numbers of four bytes each: Got, From, To, Race and the sizes of the Head and the Body.
const frameHeader = 6 * 4

// AppendStart adds all of the frame but its packet's Body, which is to follow.
func (f *Frame) AppendStart(data []byte) []byte {
	p := &f.Packet
	for _, n := range [...]uint32{f.Got, uint32(p.From), uint32(p.To), p.Race, uint32(len(p.Head)), uint32(len(p.Body))} {
		data = binary.BigEndian.AppendUint32(data, n)
	}
	return append(data, p.Head...)
}

// ReadFrame reads the next frame of a link.
func ReadFrame(link io.Reader) (Frame, error) {
	var header [frameHeader]byte
	if _, err := io.ReadFull(link, header[:]); err != nil {
		return Frame{}, err
	}
	number := func(place int) uint32 { return binary.BigEndian.Uint32(header[4*place:]) }
	headSize, bodySize := number(4), number(5)
	if headSize > MaxHead || bodySize > MaxBody {
		return Frame{}, errors.New("a packet is too large")
	}
	packet := Packet{From: Office(number(1)), To: Office(number(2)), Race: number(3), Head: make([]byte, headSize), Body: make([]byte, bodySize)}
	for _, part := range [...][]byte{packet.Head, packet.Body} {
		if _, err := io.ReadFull(link, part); err != nil {
			return Frame{}, err
		}
	}
	return Frame{Got: number(0), Packet: packet}, nil
}
