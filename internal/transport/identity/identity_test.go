package identity

import (
	"crypto/x509"
	"errors"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/javelin/javelin/internal/protocol/plain"
)

func sampleInvite() Invite {
	return Invite{Role: Host, Fingerprint: Fingerprint{1, 2}, Secret: Secret{3, 4}, Addresses: []string{"grid.example.org:7400", "[::1]:7400"}}
}

func TestInvitesAsPeoplePasteThem(t *testing.T) {
	word := sampleInvite().Word()
	if !regexp.MustCompile(`^[a-z0-9-]+$`).MatchString(word) || plain.HideInvites("x "+word+" y") != "x (an invite) y" {
		t.Errorf("%s is not one shell-safe word that can be hidden", word)
	}
	for _, pasted := range []string{word, " " + word + "\r\n", `"` + word + `"`, strings.ToUpper(word), word[:50] + "\n  " + word[50:]} {
		if got, err := ParseInvite(pasted); err != nil || !reflect.DeepEqual(got, sampleInvite()) {
			t.Errorf("%q: %+v, %v", pasted, got, err)
		}
	}
}

func TestADamagedInviteIsNeverAnotherInvite(t *testing.T) {
	word := sampleInvite().Word()
	for i := range word {
		for _, damaged := range []string{word[:i], word[:i] + "q" + word[i+1:], word[:i] + word[i+1:]} {
			if got, err := ParseInvite(damaged); err == nil && !reflect.DeepEqual(got, sampleInvite()) {
				t.Errorf("%q was read as %+v", damaged, got)
			}
		}
	}
	if _, err := ParseInvite(strings.Replace(word, "javelin1", "javelin2", 1)); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("a newer invite: %v", err)
	}
}

func FuzzParseInvite(f *testing.F) {
	f.Add(sampleInvite().Word())
	f.Add("javelin1-host-")
	f.Fuzz(func(t *testing.T, word string) {
		if invite, err := ParseInvite(word); err == nil {
			if again, err := ParseInvite(invite.Word()); err != nil || !reflect.DeepEqual(again, invite) {
				t.Fatalf("%+v became %+v, %v", invite, again, err)
			}
		}
	})
}

func newMember(t *testing.T, a *Authority, role Role) *Member {
	t.Helper()
	m, err := a.NewMember(role)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func open(t *testing.T, dir string) *Authority {
	t.Helper()
	a, _, err := OpenAuthority(dir, "here:1")
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func TestOnlyTheRightServerIsTrusted(t *testing.T) {
	ours, theirs := open(t, t.TempDir()), open(t, t.TempDir())
	check := func(m *Member, root *Authority) error {
		return checkServer([]*x509.Certificate{m.cert.Load(), root.cert}, ours.Invite(Host).Fingerprint, BNS)
	}
	if err := check(newMember(t, ours, BNS), ours); err != nil {
		t.Error(err)
	}
	if check(newMember(t, ours, Host), ours) == nil {
		t.Error("a host passed for the BNS")
	}
	for _, root := range []*Authority{ours, theirs} {
		if err := check(newMember(t, theirs, BNS), root); !errors.Is(err, ErrStranger) {
			t.Errorf("another network's BNS: %v", err)
		}
	}
}

func TestOnlyAClientSignsGuests(t *testing.T) {
	ours, hash := open(t, t.TempDir()), [32]byte{1}
	host, client := newMember(t, ours, Host), newMember(t, ours, Client)
	if signer, err := host.CheckGuest(hash, client.SignGuest(hash)); err != nil || signer.ID != client.ID {
		t.Errorf("got %v, %v", signer, err)
	}
	for name, s := range map[string]Signature{
		"another guest's": client.SignGuest([32]byte{2}),
		"a broker's":      newMember(t, ours, Broker).SignGuest(hash),
		"a stranger's":    newMember(t, open(t, t.TempDir()), Client).SignGuest(hash),
	} {
		if _, err := host.CheckGuest(hash, s); err == nil {
			t.Errorf("%s signature was accepted", name)
		}
	}
}

func TestAnAuthorityLastsAndIsNeverOverwritten(t *testing.T) {
	dir := t.TempDir()
	if first, second := open(t, dir).Invite(Host), open(t, dir).Invite(Host); first.Word() != second.Word() {
		t.Error("a restart changed the invite")
	}
	for content, message := range map[string]string{`{"version": 1`: "damaged", `{"version": 1}`: "damaged", `{"version": 99}`: "upgrade"} {
		if err := os.WriteFile(authorityPath(dir), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		_, _, err := OpenAuthority(dir, "here:1")
		if kept, _ := os.ReadFile(authorityPath(dir)); err == nil || !strings.Contains(err.Error(), message) || string(kept) != content {
			t.Errorf("%s: %v, and the file is now %s", content, err, kept)
		}
	}
}
