package link

import (
	"context"
	"errors"
	"io"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/transport/identity"
)

// overWindow is more than a stream carries to a peer that doesn't read.
const overWindow = 4 << 20

// streamBetween opens a stream, and returns both its ends.
func streamBetween(t *testing.T, dialer, server *Session) (atDialer, atServer *Stream) {
	t.Helper()
	atDialer, err := dialer.Open()
	if err != nil {
		t.Fatal(err)
	}
	atServer, err = server.Accept()
	if err != nil {
		t.Fatal(err)
	}
	return atDialer, atServer
}

// startOutbox runs a new outbox. The channel gets the result of Run.
func startOutbox(ctx context.Context, w io.Writer) (*Outbox[[]byte], <-chan error) {
	outbox := NewOutbox[[]byte]()
	stopped := make(chan error, 1)
	go func() { stopped <- outbox.Run(ctx, w) }()
	return outbox, stopped
}

// overflow blocks an outbox's writer, and then queues one message too many.
func overflow(outbox *Outbox[[]byte]) {
	outbox.Put(make([]byte, overWindow))
	synctest.Wait()
	for range maxQueued + 1 {
		outbox.Put(nil)
	}
	synctest.Wait()
}

func wantBacklog(t *testing.T, s *Session) {
	t.Helper()
	if cause := context.Cause(s.Context()); !errors.Is(cause, ErrBacklog) {
		t.Fatalf("the session's end is %v, want %v", cause, ErrBacklog)
	}
}

func wantAlive(t *testing.T, s *Session) {
	t.Helper()
	if cause := context.Cause(s.Context()); cause != nil {
		t.Fatal("the session ended:", cause)
	}
}

func TestAPeerThatHeartbeatsButStopsReadingIsDropped(t *testing.T) {
	for _, deaf := range []identity.Role{identity.Host, identity.Broker} {
		t.Run(string(deaf), func(t *testing.T) {
			inFakeTime(t, func(t *testing.T) {
				near, far := connect(t, nil)
				atHost, atBroker := sessions(t, near, far)
				fromHost, stream := streamBetween(t, atHost, atBroker)
				if deaf == identity.Broker {
					stream = fromHost
				}
				outbox, stopped := startOutbox(stream.session.Context(), stream)
				outbox.Put(make([]byte, overWindow))

				<-time.After(stallTimeout - 2*time.Second)
				wantAlive(t, stream.session)
				<-time.After(4 * time.Second)
				wantBacklog(t, stream.session)
				if err := <-stopped; err == nil {
					t.Error("the outbox reports that it sent everything")
				}
			})
		})
	}
}

func TestADownloadThatIsNeverReadEndsItsSession(t *testing.T) {
	inFakeTime(t, func(t *testing.T) {
		near, far := connect(t, nil)
		atHost, atBroker := sessions(t, near, far)
		_, toHost := streamBetween(t, atHost, atBroker)
		go func() { _, _ = toHost.Write(make([]byte, overWindow)) }()
		<-time.After(2 * stallTimeout)
		wantBacklog(t, atBroker)
	})
}

func TestAPeerThatReadsSlowlyIsKept(t *testing.T) {
	inFakeTime(t, func(t *testing.T) {
		near, far := connect(t, nil)
		atHost, atBroker := sessions(t, near, far)
		fromBroker, toHost := streamBetween(t, atHost, atBroker)
		outbox, _ := startOutbox(atBroker.Context(), toHost)
		outbox.Put(make([]byte, overWindow))

		const bytesPerSecond = 8 << 10
		for range overWindow / bytesPerSecond {
			<-time.After(time.Second)
			if _, err := io.CopyN(io.Discard, fromBroker, bytesPerSecond); err != nil {
				t.Fatal(err, context.Cause(atBroker.Context()))
			}
		}
		wantAlive(t, atBroker)
	})
}

func TestAClientMayPauseItsJobByNotReading(t *testing.T) {
	inFakeTime(t, func(t *testing.T) {
		near, far := connect(t, nil)
		far.Peer.Role = identity.Client
		atClient, atBroker := sessions(t, near, far)
		fromBroker, toClient := streamBetween(t, atClient, atBroker)
		outbox, _ := startOutbox(atBroker.Context(), toClient)
		outbox.Put(make([]byte, overWindow))

		<-time.After(time.Hour)
		wantAlive(t, atBroker)
		if msg, err := frame.Read[[]byte](fromBroker, 2*overWindow); err != nil || len(msg) != overWindow {
			t.Errorf("got %d bytes, %v", len(msg), err)
		}
	})
}

func TestAnOverflowEndsTheSessionAtOnce(t *testing.T) {
	for _, role := range []identity.Role{identity.Host, identity.Client} {
		t.Run(string(role), func(t *testing.T) {
			inFakeTime(t, func(t *testing.T) {
				near, far := connect(t, nil)
				far.Peer.Role = role
				atPeer, atBroker := sessions(t, near, far)
				_, toPeer := streamBetween(t, atPeer, atBroker)
				outbox, stopped := startOutbox(atBroker.Context(), toPeer)

				overflow(outbox)
				wantBacklog(t, atBroker)
				if err := <-stopped; !errors.Is(err, ErrBacklog) {
					t.Errorf("the outbox stopped with %v", err)
				}
				if outbox.Offer(nil, 1, 1) {
					t.Error("the outbox took a message that it will never send")
				}
			})
		})
	}
}

func TestAnOverflowClosesAPlainConnection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe()
		defer far.Close()
		outbox, stopped := startOutbox(t.Context(), near)
		overflow(outbox)
		select {
		case err := <-stopped:
			if !errors.Is(err, ErrBacklog) {
				t.Errorf("the outbox stopped with %v", err)
			}
		default:
			t.Error("the outbox still waits for its peer")
		}
	})
}

func TestAnOutboxSendsAllItsMessagesOrFails(t *testing.T) {
	for queued, want := range map[int]error{maxQueued: nil, maxQueued + 1: ErrBacklog} {
		outbox := NewOutbox[bool]()
		for range queued {
			outbox.Put(true)
		}
		outbox.Close()
		if err := outbox.Run(t.Context(), io.Discard); !errors.Is(err, want) {
			t.Errorf("with %d messages: got %v, want %v", queued, err, want)
		}
	}
}
