//go:build unix

package e2e

import (
	"encoding/binary"
	"io"
	"net"
	"testing"

	"github.com/javelin/javelin/bns"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/test/testnet"
	"github.com/javelin/javelin/internal/transport/link"
)

func TestBadMembersAreRefusedWhileOthersCarryOn(t *testing.T) {
	t.Parallel()
	n := testnet.Up(t)
	n.Host("h")
	client := submit(t, n, "-mode each -n 300 -sleep 10ms")
	names, err := bns.Enrol(t.Context(), bns.Enrolment{Invite: n.Invite("host")})
	if err != nil {
		t.Fatal(err)
	}
	for range 100 {
		silent, err := net.Dial("tcp", n.Broker.Address())
		if err != nil {
			t.Fatal(err)
		}
		defer silent.Close()
	}
	for reason, misbehave := range map[string]func(*link.Session, io.Writer){
		"message too large": func(_ *link.Session, control io.Writer) {
			_, _ = control.Write(binary.BigEndian.AppendUint32(nil, 1<<31))
		},
		"cbor": func(_ *link.Session, control io.Writer) { _, _ = control.Write([]byte{0, 0, 0, 1, 0xff}) },
		"too many streams": func(s *link.Session, _ io.Writer) {
			for range 1000 {
				_, _ = s.Open()
			}
		},
	} {
		conn, welcome, err := names.Join(t.Context(), &wire.Hello{Name: "bad", Host: &wire.HostHello{Slots: 1, Class: "none"}})
		if err != nil {
			t.Fatal(err)
		}
		session, err := link.Multiplex(t.Context(), conn, welcome.Timeout)
		if err != nil {
			t.Fatal(err)
		}
		if control, err := session.Open(); err == nil {
			misbehave(session, control)
		}
		n.Broker.Await("host left.*bad-.*" + reason)
		_ = session.Close(nil)
	}
	if _, _, err := names.Join(t.Context(), &wire.Hello{Client: &wire.ClientHello{}}); !bns.IsFinal(err) {
		t.Errorf("a host that asks to be a client: %v", err)
	}
	want(t, client.Output(), "300")
}
