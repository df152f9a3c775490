package gossip

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/memberlist"
)

const (
	// Strangers can open streams, so their number, size and life are bounded.
	maxStreams   = 64
	maxStream    = 2 << 20
	streamWithin = 5 * time.Second
	maxPacket    = 64 << 10
)

// transport is memberlist's sockets. Its own transport has no bounds, can't
// cancel a dial, and can't be bound before the key is known.
type transport struct {
	tcp     *net.TCPListener
	udp     *net.UDPConn
	packets chan *memberlist.Packet
	streams chan net.Conn
	// life ends every stream with the transport.
	life    context.Context
	end     context.CancelFunc
	readers sync.WaitGroup
}

func bind(ctx context.Context, address netip.AddrPort) (*transport, error) {
	t := &transport{packets: make(chan *memberlist.Packet), streams: make(chan net.Conn)}
	var err error
	// A port that is free for TCP may be taken for UDP.
	for range 10 {
		t.tcp, err = net.ListenTCP("tcp", net.TCPAddrFromAddrPort(address))
		if err != nil {
			return nil, err
		}
		t.udp, err = net.ListenUDP("udp", net.UDPAddrFromAddrPort(netip.AddrPortFrom(address.Addr(), t.port())))
		if err == nil {
			t.life, t.end = context.WithCancel(context.WithoutCancel(ctx))
			return t, nil
		}
		_ = t.tcp.Close()
	}
	return nil, err
}

func (t *transport) port() uint16 {
	address, _ := t.tcp.Addr().(*net.TCPAddr)
	return address.AddrPort().Port()
}

func (t *transport) start() {
	t.readers.Go(t.readPackets)
	t.readers.Go(t.acceptStreams)
}

func (t *transport) readPackets() {
	buf := make([]byte, maxPacket)
	for t.life.Err() == nil {
		n, from, err := t.udp.ReadFrom(buf)
		if err == nil && n > 0 {
			select {
			case t.packets <- &memberlist.Packet{Buf: slices.Clone(buf[:n]), From: from, Timestamp: time.Now()}:
			case <-t.life.Done():
			}
		}
	}
}

func (t *transport) acceptStreams() {
	places := make(chan struct{}, maxStreams)
	for {
		conn, err := t.tcp.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil: // such as being out of descriptors
			time.Sleep(50 * time.Millisecond)
		case len(places) == maxStreams:
			_ = conn.Close()
		default:
			places <- struct{}{}
			select {
			case t.streams <- t.limit(conn, func() { <-places }):
			case <-t.life.Done():
			}
		}
	}
}

type stream struct {
	net.Conn
	limited io.Reader
	end     context.CancelFunc
}

func (t *transport) limit(conn net.Conn, closed func()) net.Conn {
	ctx, end := context.WithTimeout(t.life, streamWithin)
	context.AfterFunc(ctx, func() {
		_ = conn.Close()
		closed()
	})
	return &stream{conn, io.LimitReader(conn, maxStream), end}
}

func (s *stream) Read(p []byte) (int, error) { return s.limited.Read(p) }

func (s *stream) Close() error {
	s.end()
	return nil
}

func (t *transport) FinalAdvertiseAddr(ip string, port int) (net.IP, int, error) {
	address, err := netip.ParseAddr(ip)
	return address.AsSlice(), port, err
}

func (t *transport) WriteTo(packet []byte, address string) (time.Time, error) {
	to, err := netip.ParseAddrPort(address)
	if err != nil {
		return time.Now(), err
	}
	_, err = t.udp.WriteToUDPAddrPort(packet, to)
	return time.Now(), err
}

func (t *transport) DialTimeout(address string, timeout time.Duration) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: timeout}).DialContext(t.life, "tcp", address)
	if err != nil {
		return nil, err
	}
	return t.limit(conn, func() {}), nil
}

func (t *transport) PacketCh() <-chan *memberlist.Packet { return t.packets }

func (t *transport) StreamCh() <-chan net.Conn { return t.streams }

// Shutdown may be called more than once.
func (t *transport) Shutdown() error {
	t.end()
	_ = t.tcp.Close()
	_ = t.udp.Close()
	t.readers.Wait()
	return nil
}
