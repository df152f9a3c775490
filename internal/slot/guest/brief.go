package guest

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	wireframe "github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/mail"
	"github.com/javelin/javelin/internal/slot/office"
	"github.com/javelin/javelin/internal/slot/ranks"
	"github.com/javelin/javelin/internal/slot/shared"
)

// A post or a reply that has nothing but packets has a brief form, since CBOR would take as long as all else that a small
// message needs. That is a byte of flags, two bytes that count the packets, the Idle if there is one, and each packet as a
// mail.Frame whose Got has flags of its own. No frame of CBOR is so long that it could start with isBrief.
const (
	isBrief = 0x80 >> iota
	briefWaits
	briefIsOneWay
	briefHasIdle
	briefShares // the guest has the shared memory

	briefIdleSize = 4 + 4*8
)

// The flags of a packet.
const (
	packetByHome = 1 << iota
	// packetIsShared says that the Body is in the shared memory, and that its shared.Place follows in two numbers of four bytes.
	packetIsShared

	placeSize = 2 * 4
)

// AppendCall adds a call's frame to buf. Here and below, memory is nil unless the guest and its host share some.
func AppendCall(buf *bytes.Buffer, c *Call, memory *shared.Memory) error {
	p := c.Post()
	if p == nil || !p.MayBeBrief || p.InRank {
		return wireframe.Append(buf, c)
	}
	packets, areAll := packetsOf(p.Calls, (*ranks.Call).Packet)
	if !areAll {
		return wireframe.Append(buf, c)
	}
	flags := byte(isBrief)
	if p.Wait {
		flags |= briefWaits
	}
	if p.OneWay {
		flags |= briefIsOneWay
	}
	if memory != nil {
		flags |= briefShares
	}
	appendBrief(buf, flags, p.Idle, packets, memory)
	return nil
}

// AppendBriefReply adds a reply to a post that MayBeBrief.
func AppendBriefReply(buf *bytes.Buffer, r *Reply, memory *shared.Memory) error {
	packets, areAll := packetsOf(r.Letters, (*ranks.Letter).Packet)
	// A seat heeds no other field.
	if !areAll || r.Job != nil || r.Piece != nil || !r.Routes {
		return wireframe.Append(buf, r)
	}
	appendBrief(buf, isBrief, nil, packets, memory)
	return nil
}

// packetsOf reports whether calls or letters are all packets.
func packetsOf[T any](all []T, asPacket func(*T) (mail.Packet, bool)) ([]mail.Packet, bool) {
	packets := make([]mail.Packet, len(all))
	for i := range all {
		var isPacket bool
		packets[i], isPacket = asPacket(&all[i])
		if !isPacket {
			return nil, false
		}
	}
	return packets, true
}

func appendBrief(buf *bytes.Buffer, flags byte, idle *office.Idle, packets []mail.Packet, memory *shared.Memory) {
	if idle != nil {
		flags |= briefHasIdle
	}
	start := binary.BigEndian.AppendUint16(append(buf.AvailableBuffer(), flags), uint16(len(packets)))
	if idle != nil {
		start = binary.BigEndian.AppendUint32(start, uint32(idle.Office))
		for _, n := range [...]uint64{uint64(idle.Generation), idle.Balance, uint64(idle.Surplus), uint64(idle.Unread)} {
			start = binary.BigEndian.AppendUint64(start, n)
		}
	}
	buf.Write(start)
	for _, p := range packets {
		appendPacket(buf, p, memory)
	}
}

func appendPacket(buf *bytes.Buffer, p mail.Packet, memory *shared.Memory) {
	f := mail.Frame{Packet: p}
	if p.ByHome {
		f.Got |= packetByHome
	}
	place, isShared := memory.Put(p.Body)
	if isShared {
		f.Got |= packetIsShared
		f.Packet.Body = nil
	}
	buf.Write(f.AppendStart(buf.AvailableBuffer()))
	buf.Write(f.Packet.Body)
	if isShared {
		buf.Write(binary.BigEndian.AppendUint32(buf.AvailableBuffer(), place.Offset))
		buf.Write(binary.BigEndian.AppendUint32(buf.AvailableBuffer(), place.Size))
	}
}

func nextIsBrief(from *bufio.Reader) bool {
	first, err := from.Peek(1)
	return err == nil && first[0]&isBrief != 0
}

// ReadCall reads a call in either form.
func ReadCall(from *bufio.Reader, memory *shared.Memory) (Call, error) {
	if !nextIsBrief(from) {
		return wireframe.Read[Call](from, limit.Frame)
	}
	post := &Post{MayBeBrief: true}
	flags, err := readBrief(from, memory, &post.Idle, func(p *mail.Packet) { post.Calls = append(post.Calls, p.Call()) })
	post.Wait = flags&briefWaits != 0
	post.OneWay = flags&briefIsOneWay != 0
	post.Shares = flags&briefShares != 0
	return Call{Aside: &Aside{Post: post}, Within: true}, err
}

// readReply reads a reply in either form.
func readReply(from *bufio.Reader, memory *shared.Memory) (Reply, error) {
	if !nextIsBrief(from) {
		return wireframe.Read[Reply](from, limit.Frame)
	}
	var letters []ranks.Letter
	_, err := readBrief(from, memory, new(*office.Idle), func(p *mail.Packet) { letters = append(letters, p.Letter()) })
	return Reply{Letters: letters, Routes: true}, err
}

// takeBytes returns bytes that last until the next read.
func takeBytes(from *bufio.Reader, size int) ([]byte, error) {
	taken, err := from.Peek(size)
	if errors.Is(err, io.EOF) {
		return nil, io.ErrUnexpectedEOF
	}
	_, _ = from.Discard(len(taken)) // they are there
	return taken, err
}

func readBrief(from *bufio.Reader, memory *shared.Memory, idle **office.Idle, each func(*mail.Packet)) (flags byte, err error) {
	start, err := takeBytes(from, 3)
	if err != nil {
		return 0, err
	}
	flags = start[0]
	count := binary.BigEndian.Uint16(start[1:])
	if flags&briefHasIdle != 0 {
		*idle, err = readIdle(from)
	}
	for size := 0; count > 0 && err == nil; count-- {
		var p mail.Packet
		p, err = readPacket(from, memory)
		each(&p)
		size += p.Size()
		if size > limit.Frame {
			return 0, wireframe.ErrTooLarge
		}
	}
	return flags, err
}

func readPacket(from *bufio.Reader, memory *shared.Memory) (mail.Packet, error) {
	f, err := mail.ReadFrame(from)
	f.Packet.ByHome = f.Got&packetByHome != 0
	if err != nil || f.Got&packetIsShared == 0 {
		return f.Packet, err
	}
	data, err := takeBytes(from, placeSize)
	if err != nil {
		return mail.Packet{}, err
	}
	place := shared.Place{Offset: binary.BigEndian.Uint32(data), Size: binary.BigEndian.Uint32(data[4:])}
	if place.Size > mail.MaxBody {
		return mail.Packet{}, wireframe.ErrTooLarge
	}
	f.Packet.Body, err = memory.Take(place)
	return f.Packet, err
}

func readIdle(from *bufio.Reader) (*office.Idle, error) {
	data, err := takeBytes(from, briefIdleSize)
	if err != nil {
		return nil, err
	}
	number := func(place int) uint64 { return binary.BigEndian.Uint64(data[4+8*place:]) }
	return &office.Idle{
		Office: mail.Office(binary.BigEndian.Uint32(data)), Generation: int64(number(0)),
		Balance: number(1), Surplus: int64(number(2)), Unread: int64(number(3)),
	}, nil
}
