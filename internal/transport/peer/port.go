package peer

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"sync"

	"github.com/javelin/javelin/internal/protocol/wire"
)

// port is a bound listener, and the terms under which it was opened.
type port struct {
	mode        Mode
	wish, bound netip.AddrPort
	listener    net.Listener

	// ctx ends when the port closes, and workers are its loop and one goroutine for each caller.
	ctx     context.Context
	stop    context.CancelFunc
	workers sync.WaitGroup

	mu sync.Mutex
	// strangers are the callers that have no link yet, oldest first.
	strangers []net.Conn
}

func openPort(ctx context.Context, terms Terms) (*port, error) {
	if err := terms.Check(); err != nil {
		return nil, err
	}
	address := terms.Listen.String()
	if isEverywhere(terms.Listen.Addr()) {
		if terms.Mode == LAN && !slices.ContainsFunc(interfaceAddresses(), LAN.allows) {
			return nil, errors.New("it finds no private address on this machine; name one with --peer-listen, or choose --peers any")
		}
		address = ":" + strconv.Itoa(int(terms.Listen.Port()))
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; give --peer-listen a free port, or another of this machine's addresses", err)
	}
	p := &port{mode: terms.Mode, wish: terms.Listen, bound: addressOf(listener.Addr()), listener: listener}
	p.ctx, p.stop = context.WithCancel(context.WithoutCancel(ctx))
	return p, nil
}

func (p *port) close() {
	p.stop()
	_ = p.listener.Close() // its loop ends either way
	p.workers.Wait()
}

// mayDial allows loopback only to a host that listens there, since on any other a card could reach services that
// trust whoever is on the machine.
func (p *port) mayDial(address netip.Addr) bool {
	if address.IsLoopback() {
		return p.bound.Addr().IsLoopback()
	}
	return p.mode.allows(address)
}

func (p *port) takesCallFrom(address netip.Addr) bool {
	return address.IsLoopback() || p.mode.allows(address)
}

// offer lists where the port can be called, given the machine's addresses.
func (p *port) offer(machine func() []netip.Addr) *wire.PeerOffer {
	if !isEverywhere(p.bound.Addr()) {
		return &wire.PeerOffer{Addresses: []string{p.bound.String()}}
	}
	offer := &wire.PeerOffer{}
	if p.mode == Any {
		offer.OutsidePort = p.bound.Port()
	}
	for _, address := range machine() {
		const most = MaxAddresses - 1 // the broker may add one
		if p.mode.allows(address) && len(offer.Addresses) < most {
			offer.Addresses = append(offer.Addresses, netip.AddrPortFrom(address, p.bound.Port()).String())
		}
	}
	return offer
}

// addStranger closes the oldest if there are too many, so that silent callers can't lock members out.
func (p *port) addStranger(caller net.Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.strangers) == maxStrangers {
		_ = p.strangers[0].Close() // its goroutine sees to the rest
		p.strangers = slices.Delete(p.strangers, 0, 1)
	}
	p.strangers = append(p.strangers, caller)
}

func (p *port) removeStranger(caller net.Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.strangers = slices.DeleteFunc(p.strangers, func(other net.Conn) bool { return other == caller })
}
