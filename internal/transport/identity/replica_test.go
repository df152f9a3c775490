package identity

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/javelin/javelin/internal/protocol/plain"
)

func TestAReplicaInviteLastsAnHour(t *testing.T) {
	a, now := open(t, t.TempDir()), time.Now()
	invite := a.ReplicaInvite(now)
	extended := invite.Secret
	foreign := open(t, t.TempDir()).ReplicaInvite(now).Secret
	extended[0]++
	for name, secret := range map[string][]byte{"extended": extended[:], "foreign": foreign[:], "empty": nil} {
		if _, err := a.Export(secret, now); err == nil {
			t.Errorf("the %s secret was accepted", name)
		}
	}
	if _, err := a.Export(invite.Secret[:], now.Add(62*time.Minute)); err == nil {
		t.Error("an old invite was accepted")
	}
	if plain.HideInvites(invite.Word()) == invite.Word() {
		t.Error("the invite can't be hidden")
	}

	exported, err := a.Export(invite.Secret[:], now.Add(59*time.Minute))
	dir := t.TempDir()
	if err != nil || Import(dir, "here:1", exported) == nil || Import(dir, "there:1", exported) != nil {
		t.Fatal("want a copy at another address, and none at the same:", err)
	}
	replica, err := LoadAuthority(dir)
	if err != nil {
		t.Fatal(err)
	}
	if got := replica.Invite(Host); got.Digest() != a.Invite(Host).Digest() || replica.GossipKey() != a.GossipKey() || !slices.Equal(got.Addresses, []string{"there:1", "here:1"}) {
		t.Errorf("the replica differs, or lists %v", got.Addresses)
	}
}

func TestNameServersMoveAndAreBounded(t *testing.T) {
	a := open(t, t.TempDir())
	for _, s := range []NameServer{{ID: "b", Address: "old:1"}, {ID: "b", Address: "new:1"}, {ID: "c", Address: "new:1"}} {
		if err := a.AddNameServer(s); err != nil || !slices.Equal(a.NameServers()[1:], []NameServer{s}) {
			t.Fatalf("after %v: %v, %v", s, a.NameServers(), err)
		}
	}
	if a.AddNameServer(NameServer{ID: "d", Address: "here:1"}) == nil {
		t.Error("another took this server's address")
	}
	for i := range 20 {
		_ = a.AddNameServer(NameServer{ID: fmt.Sprint(i), Address: fmt.Sprint(i, ":1")})
	}
	if got := a.NameServers(); len(got) != MaxNameServers {
		t.Errorf("got %v", got)
	}
}
