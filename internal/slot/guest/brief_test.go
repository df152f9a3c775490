package guest

import (
	"bufio"
	"bytes"
	"reflect"
	"testing"

	"github.com/javelin/javelin/internal/protocol/mail"
	"github.com/javelin/javelin/internal/slot/office"
	"github.com/javelin/javelin/internal/slot/ranks"
)

var somePacket = mail.Packet{From: 7, To: 8, Head: []byte("head"), Body: []byte("body"), ByHome: true}

func briefCall(calls ...ranks.Call) *Call {
	idle := &office.Idle{Office: 7, Generation: 3, Balance: 1 << 63, Surplus: -2, Unread: 5}
	return &Call{Aside: &Aside{Post: &Post{Calls: calls, Wait: true, Idle: idle, MayBeBrief: true}}, Within: true}
}

func TestAPostIsTheSameInEitherForm(t *testing.T) {
	for _, calls := range [][]ranks.Call{nil, {somePacket.Call(), somePacket.Call()}, {somePacket.Call(), {Kind: mail.Noting}}} {
		var buf bytes.Buffer
		sent := briefCall(calls...)
		if err := AppendCall(&buf, sent, nil); err != nil {
			t.Fatal(err)
		}
		sent.Post().MayBeBrief = len(calls) == 0 || calls[1].Kind == mail.Relaying
		got, err := ReadCall(bufio.NewReader(&buf), nil)
		if err != nil || !reflect.DeepEqual(&got, sent) {
			t.Errorf("got %+v, %v; want %+v", got.Post(), err, sent.Post())
		}
	}
}

func TestAReplyWithNewWorkIsNeverBrief(t *testing.T) {
	letter := (&mail.Packet{From: 7, To: 8, Head: []byte{1}, Body: []byte{2}}).Letter()
	for _, job := range []*Job{nil, {Type: "another"}} {
		var buf bytes.Buffer
		sent := Reply{Job: job, Letters: []ranks.Letter{letter}, Routes: true}
		if err := AppendBriefReply(&buf, &sent, nil); err != nil {
			t.Fatal(err)
		}
		if got, err := readReply(bufio.NewReader(&buf), nil); err != nil || !reflect.DeepEqual(got, sent) {
			t.Errorf("got %+v, %v", got, err)
		}
	}
}

func FuzzReadCall(f *testing.F) {
	var seed bytes.Buffer
	if err := AppendCall(&seed, briefCall(somePacket.Call()), nil); err != nil {
		f.Fatal(err)
	}
	f.Add(seed.Bytes())
	f.Fuzz(func(t *testing.T, data []byte) {
		call, err := ReadCall(bufio.NewReader(bytes.NewReader(data)), nil)
		if err != nil || call.Post() == nil || !call.Post().MayBeBrief {
			return
		}
		var again bytes.Buffer
		if err := AppendCall(&again, &call, nil); err != nil || again.Len() > len(data) {
			t.Errorf("%d bytes became %d: %v", len(data), again.Len(), err)
		}
	})
}
