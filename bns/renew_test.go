package bns

import (
	"crypto/x509"
	"path/filepath"
	"testing"
	"time"

	"github.com/javelin/javelin/internal/cluster/members"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/storage/statedir"
	"github.com/javelin/javelin/internal/transport/identity"
)

func TestAnOldCertificateIsRenewedUnlessItsMemberIsRevoked(t *testing.T) {
	n, file := newNetwork(t), filepath.Join(t.TempDir(), "host.json")
	peer := n.enrol(identity.Host, file).Member.Peer
	valid := func(age time.Duration) bool {
		stored, _, _ := identity.Load(file)
		stored.Certificate = n.authority.Certify(peer, time.Now().Add(-age))
		if err := statedir.Write(file, stored); err != nil {
			t.Fatal(err)
		}
		n.enrol(identity.Host, file).Refresh(t.Context())
		stored, member, err := identity.Load(file)
		if err != nil || member.ID != peer.ID {
			t.Fatal("the identity is lost:", err)
		}
		cert, _ := x509.ParseCertificate(stored.Certificate)
		return time.Until(cert.NotAfter) > 89*24*time.Hour
	}
	const day = 24 * time.Hour
	if valid(10*day) || !valid(40*day) || !valid(400*day) {
		t.Error("want it renewed after 30 days, and not before")
	}
	if err := members.Merge(t.Context(), n.door.watch.Dir, members.Rules{Verdicts: members.Verdicts{{Member: peer.ID}}}); err != nil || valid(40*day) {
		t.Error("a revoked member's was renewed", err)
	}
}

func TestMembersKeepAwayFromARevokedBroker(t *testing.T) {
	n := newNetwork(t)
	b, host := n.listed(welcoming(), wire.Register{Room: 1}), n.enrol(identity.Host, "")
	wantJoin(t, host, hostHello, b)
	if err := members.Merge(t.Context(), n.door.watch.Dir, members.Rules{Verdicts: members.Verdicts{{Member: b.Member.ID, Broker: true}}}); err != nil {
		t.Fatal(err)
	}
	host.Refresh(t.Context())
	_, _, err := host.Rejoin(t.Context(), hostHello)
	wantError(t, err, false, "revoked")
}
