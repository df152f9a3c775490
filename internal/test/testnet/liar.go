package testnet

import (
	"bytes"
	"context"
	"log/slog"
	"sync/atomic"

	"github.com/javelin/javelin/host"
	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/slot/guest"
	"github.com/javelin/javelin/internal/slot/sandbox"
	"github.com/javelin/javelin/internal/ui/metrics"
)

// Liar is a host in this process, with real slots, that alters its claims in verified jobs.
type Liar struct {
	*host.Host
	Lies atomic.Int32
}

// Liar adds a lying host. lie may change a claim, and reports whether it has.
func (n *Network) Liar(name string, lie func(claim *guest.Call) bool) *Liar {
	n.t.Helper()
	l := &Liar{}
	var err error
	l.Host, err = host.New(n.t.Context(), host.Config{
		Terms: host.Terms{Name: name, Slots: 1, Runner: sandbox.Auto, Memory: limit.SlotMemory, Disk: limit.HostDisk},
		Dir:   n.t.TempDir(), Invite: n.Invite("host"), Log: slog.New(slog.DiscardHandler), Metrics: metrics.New(),
		Start: func(ctx context.Context, spec sandbox.Spec, show func([]byte)) (sandbox.Slot, error) {
			slot, err := sandbox.Start(ctx, spec, show)
			return lyingSlot{slot, l, lie}, err
		},
	})
	if err != nil {
		n.t.Fatal(err)
	}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_ = l.Run(n.t.Context()) // it may be refused
	}()
	n.t.Cleanup(func() { <-ended })
	Until(n.t, "the liar's broker", func() bool { return l.Status().Broker != "" })
	return l
}

type lyingSlot struct {
	sandbox.Slot
	liar *Liar
	lie  func(*guest.Call) bool
}

func (s lyingSlot) Receive() (guest.Call, string, error) {
	call, printed, err := s.Slot.Receive()
	if len(call.Tree) != 1 {
		return call, printed, err
	}
	claim, unreadable := frame.Read[guest.Call](bytes.NewReader(call.Tree[0].Data), limit.Frame)
	if unreadable != nil {
		return call, printed, err
	}
	changed := s.lie(&claim)
	if changed {
		var forged bytes.Buffer
		err = frame.Append(&forged, &claim)
		call.Tree[0].Data = forged.Bytes()
		s.liar.Lies.Add(1)
	}
	return call, printed, err
}
