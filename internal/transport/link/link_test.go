package link

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/javelin/javelin/internal/transport/identity"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// wire is one end of an in-memory link that can lose all it is given.
type wire struct {
	net.Conn
	mute    chan struct{}
	closing sync.Mutex
}

func (w *wire) Close() error {
	w.closing.Lock()
	defer w.closing.Unlock()
	return w.Conn.Close()
}

func (w *wire) Write(p []byte) (int, error) {
	select {
	case <-w.mute:
		return len(p), nil
	default:
		return w.Conn.Write(p)
	}
}

// inFakeTime runs a test in a bubble of fake time. yamux pools its timers, which must not cross the bubble's edge.
func inFakeTime(t *testing.T, test func(*testing.T)) {
	t.Helper()
	emptyPools()
	defer emptyPools()
	synctest.Test(t, test)
}

// emptyPools collects garbage twice, since a sync.Pool keeps its items through one collection.
func emptyPools() {
	runtime.GC()
	runtime.GC()
}

func members(t *testing.T) (broker, host *identity.Member) {
	t.Helper()
	authority, _, err := identity.OpenAuthority(t.TempDir(), "unused:1")
	if err != nil {
		t.Fatal(err)
	}
	broker, _ = authority.NewMember(identity.Broker)
	host, _ = authority.NewMember(identity.Host)
	return broker, host
}

// connect joins a host to a broker. Closing mute silences the host.
func connect(t *testing.T, mute chan struct{}) (near, far *Conn) {
	t.Helper()
	broker, host := members(t)
	a, b := net.Pipe()
	near = &Conn{socket: &socket{Conn: &wire{Conn: a, mute: mute}}, dialed: true}
	far = &Conn{socket: &socket{Conn: &wire{Conn: b}}}
	near.Conn = tls.Client(near.socket, host.DialTLS(identity.Broker))
	far.Conn = tls.Server(far.socket, broker.ServerTLS())
	served := make(chan error)
	go func() { served <- far.HandshakeContext(t.Context()) }()
	if err := errors.Join(near.HandshakeContext(t.Context()), <-served); err != nil {
		t.Fatal(err)
	}
	return near, far
}

// connectSlowly delays what the host sends, by whole yamux frames. yamux holds a mutex while
// it waits for the rest of a frame, and fake time stands still for whoever waits for a mutex.
func connectSlowly(t *testing.T, perByte time.Duration) (near, far *Conn) {
	t.Helper()
	near, in := connect(t, nil)
	out, far := connect(t, nil)
	var relays sync.WaitGroup
	t.Cleanup(relays.Wait)
	relays.Go(func() { _, _ = io.Copy(in, out) })
	relays.Go(func() {
		for {
			const headerSize, typeData = 12, 0
			var whole bytes.Buffer
			if _, err := io.CopyN(&whole, in, headerSize); err != nil {
				return
			}
			if header := whole.Bytes(); header[1] == typeData {
				_, _ = io.CopyN(&whole, in, int64(binary.BigEndian.Uint32(header[8:]))) // the next header fails too
			}
			<-time.After(perByte * time.Duration(whole.Len()))
			_, _ = whole.WriteTo(out)
		}
	})
	return near, far
}

func sessions(t *testing.T, near, far *Conn) (atHost, atBroker *Session) {
	t.Helper()
	accepted := make(chan *Session)
	start := func(c *Conn) *Session {
		s, err := Multiplex(t.Context(), c, 10*time.Second)
		if err != nil {
			t.Error(err)
		}
		t.Cleanup(func() { _ = s.Close(nil) })
		return s
	}
	go func() { accepted <- start(far) }()
	return start(near), <-accepted
}

func TestASilentPeerIsDroppedAfterTheTimeout(t *testing.T) {
	inFakeTime(t, func(t *testing.T) {
		mute := make(chan struct{})
		near, far := connect(t, mute)
		_, atBroker := sessions(t, near, far)
		<-time.After(time.Hour + time.Millisecond)
		if err := atBroker.Context().Err(); err != nil {
			t.Fatal("an idle session ended:", context.Cause(atBroker.Context()))
		}
		close(mute)
		began := time.Now()
		<-atBroker.Context().Done()
		if cause, took := context.Cause(atBroker.Context()), time.Since(began); !errors.Is(cause, ErrSilent) || took < 9*time.Second || took > 11*time.Second {
			t.Errorf("%v, after %v", cause, took)
		}
	})
}

func TestALargeTransferOnASlowLinkKeepsItsSession(t *testing.T) {
	inFakeTime(t, func(t *testing.T) {
		const size, bytesPerSecond = 20e6, 256e3 / 8
		near, far := connectSlowly(t, time.Second/bytesPerSecond)
		atHost, atBroker := sessions(t, near, far)
		go func() {
			if stream, err := atHost.Open(); err == nil {
				_, _ = stream.Write(make([]byte, size))
			}
		}()
		stream, err := atBroker.Accept()
		if err == nil {
			_, err = io.CopyN(io.Discard, stream, size)
		}
		err = errors.Join(err, atHost.Context().Err(), atBroker.Context().Err())
		if err != nil {
			t.Error(err)
		}
	})
}

func TestAReaderDoesntSpinWhileItsSessionShutsDown(t *testing.T) {
	near, far := connect(t, nil)
	atHost, _ := sessions(t, near, far)
	stream, err := atHost.Open()
	if err != nil {
		t.Fatal(err)
	}
	// The shutdown gets no further than closing the connection until the reader is out.
	end, _ := atHost.conn.socket.Conn.(*wire)
	end.closing.Lock()
	defer end.closing.Unlock()
	atHost.End(nil)
	if _, err := stream.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Error(err)
	}
}

func TestAStreamFloodIsRefused(t *testing.T) {
	inFakeTime(t, func(t *testing.T) {
		near, far := connect(t, nil)
		atHost, atBroker := sessions(t, near, far)
		go func() {
			for range 2 * maxStreams {
				_, _ = atHost.Open()
			}
		}()
		var err error
		for err == nil {
			_, err = atBroker.Accept()
		}
		if !errors.Is(err, ErrStreams) {
			t.Error(err)
		}
	})
}

func TestAWrongClockIsNoObstacle(t *testing.T) {
	broker, host := members(t)
	for _, date := range []time.Time{time.Unix(0, 0), time.Now().AddDate(0, 0, -1), time.Now().AddDate(50, 0, 0)} {
		config := host.DialTLS(identity.Broker)
		config.Time = func() time.Time { return date }
		a, b := net.Pipe()
		served := make(chan error)
		go func() { served <- tls.Server(b, broker.ServerTLS()).HandshakeContext(t.Context()) }()
		if err := errors.Join(tls.Client(a, config).HandshakeContext(t.Context()), a.Close(), <-served); err != nil {
			t.Errorf("in %v: %v", date, err)
		}
	}
}

func TestVersions(t *testing.T) {
	broker, host := members(t)
	for theirs, advice := range map[string]string{
		fmt.Sprintf(greeting, 1, 9): "",
		fmt.Sprintf(greeting, 8, 9): "speaks 8 to 9 and this build 1 to 1; upgrade Javelin here",
		fmt.Sprintf(greeting, 0, 0): "ask its operator to upgrade",
		"HTTP/1.1 400 Bad Request":  "check the address",
	} {
		server, err := tls.Listen("tcp", "127.0.0.1:0", broker.ServerTLS())
		if err != nil {
			t.Fatal(err)
		}
		heard := make(chan string)
		go func() {
			c, _ := server.Accept()
			defer c.Close()
			_, _ = io.WriteString(c, theirs)
			ours, _ := io.ReadAll(c)
			heard <- string(ours)
		}()
		c, err := Dial(t.Context(), server.Addr().String(), host.DialTLS(identity.Broker))
		if err == nil {
			_ = c.Close()
		}
		if (err == nil) != (advice == "") || err != nil && !strings.Contains(err.Error(), advice) {
			t.Errorf("%q: %v", theirs, err)
		}
		if ours := <-heard; ours != "javelin 0001 0001\n" {
			t.Errorf("our greeting is %q", ours)
		}
		_ = server.Close()
	}
}

func TestConnectionsThatNeverSpeakDontLockMembersOut(t *testing.T) {
	broker, host := members(t)
	l, err := Listen(t.Context(), "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	l.maxStrangers = 100 // the real bound is past some systems' limit on descriptors
	callers := make(chan identity.Peer, 1)
	l.Offer(Service{Member: broker, Refused: func(error) {}, Handle: func(_ context.Context, c *Conn) { callers <- c.Peer }})
	ended := make(chan error)
	go func() { ended <- l.Run(t.Context()) }()
	t.Cleanup(func() {
		if err := <-ended; err != nil {
			t.Error(err)
		}
	})

	silent := make([]net.Conn, l.maxStrangers+1)
	for i := range silent {
		silent[i], err = net.Dial("tcp", l.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		defer silent[i].Close()
	}
	c, err := Dial(t.Context(), l.Addr().String(), host.DialTLS(identity.Broker))
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	if caller := <-callers; caller.ID != host.ID || caller.Role != identity.Host {
		t.Errorf("the caller is %+v", caller)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.strangers.Len() > l.maxStrangers {
		t.Errorf("%d strangers are connected", l.strangers.Len())
	}
}

// Callers ask the session's context whether a stream failed by its own fault or with the link.
func TestASessionHasEndedByTheTimeThatItsStreamsFail(t *testing.T) {
	inFakeTime(t, func(t *testing.T) {
		for range 20 { // the session's own reader races to notice
			near, far := connect(t, nil)
			atHost, atBroker := sessions(t, near, far)
			stream, _ := streamBetween(t, atHost, atBroker)
			go func() { _ = far.Close() }()
			_, err := stream.Read(make([]byte, 1))
			if atHost.Context().Err() == nil {
				t.Fatalf("a read has failed with %v, and its session goes on", err)
			}
		}
	})
}
