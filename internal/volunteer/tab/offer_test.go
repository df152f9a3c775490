package tab

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/javelin/javelin/internal/slot/sandbox"
)

// writeGuest makes a module that is mostly so many bytes of noise.
func writeGuest(t *testing.T, noise int) (spec sandbox.Spec, module []byte) {
	t.Helper()
	filling := make([]byte, noise)
	_, _ = rand.NewChaCha8([32]byte{}).Read(filling)
	module = append([]byte(wasmHeader+"\x05\x03\x01\x00\x02"), filling...)
	spec = sandbox.Spec{Guest: filepath.Join(t.TempDir(), "guest"), Memory: leastMemory}
	if err := os.WriteFile(spec.Guest, module, 0o600); err != nil {
		t.Fatal(err)
	}
	return spec, module
}

// fakePage is the far end of a visit.
type fakePage struct {
	t       *testing.T
	visit   *visit
	conn    *websocket.Conn
	workers sync.WaitGroup
	// got is the parts of programs that have come.
	got []byte
}

func newFakePage(t *testing.T) *fakePage {
	t.Helper()
	accepted := make(chan *websocket.Conn, 1)
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		conn, _ := websocket.Accept(w, r, nil) // Dial reports a failure
		accepted <- conn
	}))
	defer site.Close()
	conn, _, err := websocket.Dial(t.Context(), site.URL, nil) //nolint:bodyclose // the connection owns the body
	if err != nil {
		t.Fatal(err)
	}
	server := &Server{Config: Config{Timeout: time.Hour}, programs: programs{held: map[string]*heldProgram{}}}
	page := &fakePage{t: t, visit: server.newVisit(t.Context(), <-accepted), conn: conn}
	page.workers.Go(page.visit.listen)
	t.Cleanup(func() {
		_ = conn.CloseNow()
		page.workers.Wait()
	})
	return page
}

// start has the host start a slot. The channel gives that slot, or nil if it has failed.
func (p *fakePage) start(ctx context.Context, spec sandbox.Spec) <-chan sandbox.Slot {
	started := make(chan sandbox.Slot, 1)
	p.workers.Go(func() {
		slot, _ := p.visit.start(ctx, spec, func([]byte) {})
		started <- slot
	})
	return started
}

// read takes in one message, and returns it if it is text.
func (p *fakePage) read() (msg toPage, isText bool) {
	p.t.Helper()
	kind, data, err := p.conn.Read(p.t.Context())
	if err != nil {
		p.t.Fatal(err)
	}
	if kind == websocket.MessageBinary {
		p.got = append(p.got, data[headSize:]...)
		return msg, false
	}
	if err := json.Unmarshal(data, &msg); err != nil {
		p.t.Fatal(err)
	}
	return msg, true
}

func (p *fakePage) nextText() toPage {
	p.t.Helper()
	for {
		if msg, isText := p.read(); isText {
			return msg
		}
	}
}

func (p *fakePage) acknowledge(o *offer, has int) {
	p.t.Helper()
	if err := wsjson.Write(p.t.Context(), p.conn, fromPage{Receipt: &receipt{Offer: o.Number, Has: has}}); err != nil {
		p.t.Fatal(err)
	}
}

func TestAWithdrawnDownloadGoesOnFromWhereItWas(t *testing.T) {
	page := newFakePage(t)
	spec, module := writeGuest(t, 3*window)
	ctx, kill := context.WithCancel(t.Context())
	defer kill()
	page.start(ctx, spec)
	first := page.nextText().Offer
	page.acknowledge(first, 0)
	page.read()
	kill()
	if msg := page.nextText(); !msg.Withdrawn || len(page.got) != window {
		t.Fatalf("after one receipt came %d bytes, and then %+v", len(page.got), msg)
	}

	page.start(t.Context(), spec)
	second := page.nextText().Offer
	page.acknowledge(first, first.Size) // which is stale
	for len(page.got) < second.Size {
		page.acknowledge(second, len(page.got))
		if msg, isText := page.read(); isText {
			t.Fatalf("%+v came before the program's end", msg)
		}
	}
	page.acknowledge(second, second.Size)
	if msg := page.nextText(); msg.Start == 0 || msg.Program != second.Place {
		t.Errorf("the program was followed by %+v", msg)
	}
	unpacker, err := gzip.NewReader(bytes.NewReader(page.got))
	if err != nil {
		t.Fatal(err)
	}
	unpacked, err := io.ReadAll(unpacker)
	if err != nil || !bytes.Equal(unpacked, module) || second.Hash != fmt.Sprintf("%x", sha256.Sum256(module)) {
		t.Errorf("the parts or the hash aren't the program's (%v)", err)
	}
}

func TestAKeptProgramServesSlotsOfAnySize(t *testing.T) {
	page := newFakePage(t)
	spec, _ := writeGuest(t, window)
	var offers []*offer
	for _, memory := range []int64{leastMemory, 2 * leastMemory} {
		spec.Memory = memory
		page.start(t.Context(), spec)
		o := page.nextText().Offer
		page.acknowledge(o, o.Size)
		page.nextText()
		offers = append(offers, o)
	}
	if offers[0].Hash != offers[1].Hash || bytes.Equal(offers[0].Patch.With, offers[1].Patch.With) || len(page.got) > 0 {
		t.Errorf("%d bytes came with the offers %+v and %+v", len(page.got), offers[0], offers[1])
	}
	page.start(t.Context(), spec)
	if msg := page.nextText(); msg.Start == 0 || msg.Program != offers[1].Place {
		t.Errorf("a second slot of a compiled program began with %+v", msg)
	}
}

func TestAPageThatLeavesDuringADownloadIsNotBlamed(t *testing.T) {
	page := newFakePage(t)
	spec, _ := writeGuest(t, window)
	started := page.start(t.Context(), spec)
	page.nextText()
	_ = page.conn.CloseNow()
	slot := <-started
	if slot == nil {
		t.Fatal("the start has failed")
	}
	if ending := slot.Close(nil); !ending.Lost || page.visit.starting.Load() != 0 {
		t.Errorf("the slot ended with %+v, and %d are starting", ending, page.visit.starting.Load())
	}
}

func TestTheServerKeepsFewIdleProgramsAndAllThatAreInUse(t *testing.T) {
	ps := programs{held: map[string]*heldProgram{}}
	open := func(path string) (*program, func()) {
		p, done, err := ps.open(path)
		if err != nil {
			t.Fatal(err)
		}
		return p, done
	}
	inUse, _ := writeGuest(t, 0)
	_, done := open(inUse.Guest)
	done()
	first, _ := open(inUse.Guest)
	for range 2 * maxIdlePrograms {
		spec, _ := writeGuest(t, 0)
		_, done := open(spec.Guest)
		done()
	}
	_, _, missing := ps.open(filepath.Join(t.TempDir(), "missing"))
	if again, _ := open(inUse.Guest); again != first || missing == nil || len(ps.held) != maxIdlePrograms+1 {
		t.Errorf("%d programs are held; the one in use was kept: %t; a missing one gave %v", len(ps.held), again == first, missing)
	}
}
