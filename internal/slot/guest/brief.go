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
)

// A post or a reply that has nothing but packets has a brief form, since CBOR would take as long as all else that a small
// message needs. That is a byte of flags, two bytes that count the packets, the Idle if there is one, and each packet as a
// mail.Frame whose Got is 1 for ByHome. No frame of CBOR is so long that it could start with isBrief.
const (
	isBrief = 0x80 >> iota
	briefWaits
	briefIsOneWay
	briefHasIdle

	briefIdleSize = 4 + 4*8
)

// AppendCall adds a call's frame to buf.
func AppendCall(buf *bytes.Buffer, c *Call) error {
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
	appendBrief(buf, flags, p.Idle, packets)
	return nil
}

// AppendBriefReply adds a reply to a post that MayBeBrief.
func AppendBriefReply(buf *bytes.Buffer, r *Reply) error {
	packets, areAll := packetsOf(r.Letters, (*ranks.Letter).Packet)
	// A seat heeds no other field.
	if !areAll || r.Job != nil || r.Piece != nil || !r.Routes {
		return wireframe.Append(buf, r)
	}
	appendBrief(buf, isBrief, nil, packets)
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

func appendBrief(buf *bytes.Buffer, flags byte, idle *office.Idle, packets []mail.Packet) {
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
		f := mail.Frame{Packet: p}
		if p.ByHome {
			f.Got = 1
		}
		buf.Write(f.AppendStart(buf.AvailableBuffer()))
		buf.Write(p.Body)
	}
}

func nextIsBrief(from *bufio.Reader) bool {
	first, err := from.Peek(1)
	return err == nil && first[0]&isBrief != 0
}

// ReadCall reads a call in either form.
func ReadCall(from *bufio.Reader) (Call, error) {
	if !nextIsBrief(from) {
		return wireframe.Read[Call](from, limit.Frame)
	}
	post := &Post{MayBeBrief: true}
	flags, err := readBrief(from, &post.Idle, func(p *mail.Packet) { post.Calls = append(post.Calls, p.Call()) })
	post.Wait = flags&briefWaits != 0
	post.OneWay = flags&briefIsOneWay != 0
	return Call{Aside: &Aside{Post: post}, Within: true}, err
}

// readReply reads a reply in either form.
func readReply(from *bufio.Reader) (Reply, error) {
	if !nextIsBrief(from) {
		return wireframe.Read[Reply](from, limit.Frame)
	}
	var letters []ranks.Letter
	_, err := readBrief(from, new(*office.Idle), func(p *mail.Packet) { letters = append(letters, p.Letter()) })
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

func readBrief(from *bufio.Reader, idle **office.Idle, each func(*mail.Packet)) (flags byte, err error) {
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
		var f mail.Frame
		f, err = mail.ReadFrame(from)
		f.Packet.ByHome = f.Got == 1
		each(&f.Packet)
		size += f.Packet.Size()
		if size > limit.Frame {
			return 0, wireframe.ErrTooLarge
		}
	}
	return flags, err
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
