package office_test

import (
	"slices"
	"testing"

	"github.com/javelin/javelin/internal/protocol/mail"
	"github.com/javelin/javelin/internal/slot/office"
	"github.com/javelin/javelin/internal/slot/ranks"
)

// Package ranksim tests offices together. These tests are of what only a faulty one would send.

const size = 10 // enough for a tree

// open returns office 1 with rank 0, or office 2 with all others. Each rank's token is one more than its number.
func open(own mail.Office) *office.Office {
	o := office.New(mail.Opening{Office: own, Ranks: size, Room: 1 << 20})
	where := append([]mail.Office{1}, slices.Repeat([]mail.Office{2}, size-1)...)
	for rank, at := range where {
		if at == own {
			o.Obey(mail.Order{Start: &ranks.Start{Token: uint64(rank + 1), Rank: rank, Size: size}})
		}
	}
	o.Obey(mail.Order{Generation: 1, Roster: &mail.Roster{Offices: []mail.Office{1, 2}, Where: where}})
	o.Flush(0)
	return o
}

func split(rank int) *ranks.Call {
	return &ranks.Call{Token: uint64(rank + 1), Kind: ranks.Split, Name: "Split", Wait: true}
}

func honestPacket() mail.Packet {
	sender := open(2)
	sender.Call(&ranks.Call{Token: 2, Kind: ranks.Clock, Wait: true})
	for rank := 1; rank < size; rank++ {
		sender.Call(split(rank))
	}
	return sender.Flush(0).Packets[0]
}

func TestAPacketThatIsCutShortFailsTheJob(t *testing.T) {
	for cut, wantsFailure := range map[int]bool{0: false, 1: true} {
		receiver, packet := open(1), honestPacket()
		receiver.Call(split(0))
		packet.Head = packet.Head[:len(packet.Head)-cut]
		receiver.Receive(packet)
		e := receiver.Flush(0)
		hasFailed := slices.ContainsFunc(e.Notes, func(n mail.Note) bool { return n.Failure != nil })
		if hasFailed != wantsFailure || len(e.Letters) == 0 != wantsFailure {
			t.Errorf("cut by %d: %+v", cut, e)
		}
	}
}

// The client's office is in a broker, which no packet may crash.
func FuzzReceive(f *testing.F) {
	f.Add(honestPacket().Head, []byte{})
	f.Add([]byte{0, 2, 1, 2, 0, 0, 6, 0, 0, 0, 0, 2, 0, 0, 0, 0, 0, 0, 0, 0}, []byte{1})
	f.Fuzz(func(t *testing.T, head, body []byte) {
		o := open(1)
		o.Call(split(0))
		o.Receive(mail.Packet{From: 2, To: 1, Head: head, Body: body})
		o.Flush(0)
		if o.Held() < 0 {
			t.Error("it holds", o.Held())
		}
	})
}
