package neighbour

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/netip"
	"testing"
	"time"

	"github.com/javelin/javelin/internal/protocol/mail"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/transport/identity"
	"github.com/javelin/javelin/internal/transport/peer"
)

// pair is two hosts in a circle, and a chunk that the reader gets from the keeper.
type pair struct {
	reader, keeper *Exchange
	data           []byte
	chunk          wire.Chunk
}

func newPair(t *testing.T, supply func(p *pair) ([]byte, error)) *pair {
	authority, _, err := identity.OpenAuthority(t.TempDir(), "bns:1")
	if err != nil {
		t.Fatal(err)
	}
	p := &pair{}
	var cards []mail.Card
	join := func() *Exchange {
		self, err := authority.NewMember(identity.Host)
		if err != nil {
			t.Fatal(err)
		}
		links := peer.New(self)
		e := New(links, func(wire.Chunk) ([]byte, error) { return supply(p) })
		links.Apply(t.Context(), peer.Terms{Mode: peer.LAN, Listen: netip.MustParseAddrPort("127.0.0.1:0")})
		t.Cleanup(links.Close)
		t.Cleanup(e.LeaveAll)
		cards = append(cards, mail.Card{ID: self.ID, Addresses: []string{links.Address()}})
		return e
	}
	p.reader = join()
	p.keeper = join()
	for i := 0; i == 0 || score(cards[0].ID, p.chunk.Hash) > score(cards[1].ID, p.chunk.Hash); i++ {
		p.data = fmt.Append(nil, "chunk ", i)
		p.chunk = wire.Chunk{Job: "job", Hash: sha256.Sum256(p.data)}
	}
	p.keeper.Introduce("job", cards)
	p.reader.Introduce("job", cards)
	p.reader.probes.Wait()
	return p
}

func (p *pair) isKeeperAsked() bool {
	keeper, _ := p.reader.choose(p.chunk)
	return keeper != nil
}

func TestAChunkComesFromItsKeeperAlone(t *testing.T) {
	p := newPair(t, func(p *pair) ([]byte, error) { return p.data, nil })
	p.reader.BrokerSent(wire.Chunk{}, time.Minute) // so that a busy machine doesn't make the keeper late
	for range 2 * linksPerLine {
		data, isDirect, err := p.reader.Get(t.Context(), p.chunk, func() ([]byte, error) {
			t.Error("the broker was asked")
			return p.data, nil
		})
		if !bytes.Equal(data, p.data) || !isDirect || err != nil {
			t.Fatalf("got %q, %v, %v", data, isDirect, err)
		}
	}
}

func TestABadKeeperCostsNoChunkAndIsLeftOut(t *testing.T) {
	for name, supply := range map[string]func(*testing.T, *pair) ([]byte, error){
		"lies":     func(*testing.T, *pair) ([]byte, error) { return []byte("a lie"), nil },
		"floods":   func(*testing.T, *pair) ([]byte, error) { return make([]byte, 2<<20), nil },
		"refuses":  func(*testing.T, *pair) ([]byte, error) { return nil, errors.New("no") },
		"hangs up": func(_ *testing.T, p *pair) ([]byte, error) { p.keeper.Introduce("job", nil); return p.data, nil },
		"stalls":   func(t *testing.T, _ *pair) ([]byte, error) { <-t.Context().Done(); return nil, nil },
	} {
		t.Run(name, func(t *testing.T) {
			p := newPair(t, func(p *pair) ([]byte, error) { return supply(t, p) })
			data, isDirect, err := p.reader.Get(t.Context(), p.chunk, func() ([]byte, error) { return p.data, nil })
			if !bytes.Equal(data, p.data) || isDirect || err != nil {
				t.Errorf("got %q, %v, %v", data, isDirect, err)
			}
			if p.isKeeperAsked() {
				t.Error("the keeper is still asked")
			}
		})
	}
}

func TestAKeeperIsNotBlamedForWhatTheBrokerLacks(t *testing.T) {
	p := newPair(t, func(*pair) ([]byte, error) { return nil, errMissing })
	_, _, err := p.reader.Get(t.Context(), p.chunk, func() ([]byte, error) { return nil, errMissing })
	if !errors.Is(err, errMissing) || !p.isKeeperAsked() {
		t.Errorf("got %v, and the keeper is asked: %v", err, p.isKeeperAsked())
	}
}
