package peer

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/protocol/wire"
)

// headStart is how long each of a member's addresses is tried before the next is too.
const headStart = 50 * time.Millisecond

var errNoAddress = errors.New("that host has no address that --peers lets this one call")

// Dial makes a link to a member that has been introduced for the job and the purpose, within 5 seconds.
// ctx bounds only the making. The link has no deadline, and its Close returns at once.
func (n *Net) Dial(ctx context.Context, job wire.JobID, purpose Purpose, id string) (net.Conn, error) {
	key := circleKey{job, purpose}
	by, addresses, err := n.plan(key, id)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, linkWithin)
	defer cancel()
	l, err := n.reachAny(ctx, addresses, id)
	if err != nil {
		return nil, err
	}
	if err := n.call(ctx, by, key, id, l); err != nil {
		_ = l.Close()
		return nil, fmt.Errorf("%s: %w", l.RemoteAddr(), err)
	}
	return l, nil
}

// plan returns the port whose terms allow a link to a member, and the addresses to try, in order.
func (n *Net) plan(key circleKey, id string) (by *port, addresses []netip.AddrPort, err error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	m, err := n.admit(n.port, key, id)
	if err != nil {
		return nil, nil, err
	}
	for _, address := range m.addresses {
		switch {
		case !n.port.mayDial(address.Addr()):
		case address == m.reached:
			addresses = slices.Insert(addresses, 0, address)
		default:
			addresses = append(addresses, address)
		}
	}
	if len(addresses) == 0 {
		return nil, nil, errNoAddress
	}
	return n.port, addresses, nil
}

// reachAny returns the first connection on which the member shows its certificate.
func (n *Net) reachAny(ctx context.Context, addresses []netip.AddrPort, id string) (*link, error) {
	ctx, stopOthers := context.WithCancel(ctx)
	defer stopOthers()
	first := make(chan *link, 1)
	failures := make([]error, len(addresses))
	var tries sync.WaitGroup
	for i, address := range addresses {
		tries.Go(func() {
			l, err := n.reach(ctx, time.Duration(i)*headStart, address, id)
			if err != nil {
				failures[i] = fmt.Errorf("%s: %w", address, err)
				return
			}
			select {
			case first <- l:
				stopOthers()
			default:
				_ = l.Close()
			}
		})
	}
	tries.Wait()
	if len(first) == 0 {
		return nil, errors.Join(failures...)
	}
	return <-first, nil
}

// reach connects after a delay, and checks who answers.
func (n *Net) reach(ctx context.Context, delay time.Duration, address netip.AddrPort, id string) (*link, error) {
	select {
	case <-time.After(delay):
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	tcp, err := new(net.Dialer).DialContext(ctx, "tcp", address.String())
	if err != nil {
		return nil, err
	}
	l := n.newLink(tcp, tls.Client, n.self.DialHostTLS(id))
	if err := l.HandshakeContext(ctx); err != nil {
		_ = l.Close()
		return nil, err
	}
	return l, nil
}

// call asks the member at the other end to take the link.
func (n *Net) call(ctx context.Context, by *port, key circleKey, id string, l *link) error {
	if err := n.enter(by, key, id, l); err != nil {
		return err
	}
	stopWatching := context.AfterFunc(ctx, func() { _ = l.Close() })
	defer stopWatching()
	if err := frame.Write(l, &wire.PeerCall{Job: key.job, Purpose: uint8(key.purpose)}); err != nil {
		return err
	}
	receipt, err := frame.Read[wire.Receipt](l, maxGreeting)
	if err != nil {
		return err
	}
	if receipt.Refusal != nil {
		return receipt.Refusal
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if l.member != nil {
		l.member.reached = addressOf(l.RemoteAddr())
	}
	return nil
}
