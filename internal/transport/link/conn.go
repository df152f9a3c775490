// Package link makes the connections between members: TLS 1.3, a version
// greeting, and for lasting ones yamux with heartbeats.
package link

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/transport/identity"
)

// Patience bounds all that comes before a session: connecting, greeting, one request.
const Patience = 10 * time.Second

// The protocol versions that this build speaks.
const (
	OldestVersion = 1
	NewestVersion = 1
)

// greeting is what both ends send first. Its format never changes.
const (
	greeting     = "javelin %04d %04d\n"
	greetingSize = len("javelin 0000 0000\n")
)

// Conn is a greeted connection, with a deadline of Patience until it becomes a Session.
type Conn struct {
	*tls.Conn
	// Peer is the caller, on an accepted connection. It is zero for a stranger.
	Peer   identity.Peer
	socket *socket
	dialed bool
}

// Close ends the connection at once. TLS's own farewell could wait for a dead peer.
func (c *Conn) Close() error { return c.socket.Close() }

// Dial connects directly, and greets. Its errors name the address.
func Dial(ctx context.Context, address string, config *tls.Config) (*Conn, error) {
	return Route{}.Dial(ctx, address, config)
}

// Dial connects by way of r, and greets. Its errors name the address.
func (r Route) Dial(ctx context.Context, address string, config *tls.Config) (*Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	raw, err := r.connect(ctx, address)
	if err != nil {
		return nil, fmt.Errorf("%s can't be reached: %w", address, err)
	}
	c := &Conn{socket: &socket{Conn: raw}, dialed: true}
	c.Conn = tls.Client(c.socket, config)
	if err := c.greet(ctx); err != nil {
		_ = c.Close()
		return nil, fmt.Errorf("%s: %w", address, err)
	}
	return c, nil
}

// exchangeGreetings sends this build's greeting, and returns the peer's. The TLS handshake happens on the way.
func (c *Conn) exchangeGreetings() (string, error) {
	if err := c.SetDeadline(time.Now().Add(Patience)); err != nil {
		return "", err
	}
	if _, err := fmt.Fprintf(c, greeting, OldestVersion, NewestVersion); err != nil {
		return "", err
	}
	theirs := make([]byte, greetingSize)
	_, err := io.ReadFull(c, theirs)
	return string(theirs), err
}

// ErrVersion marks a peer that speaks no common version.
var ErrVersion = errors.New("the protocol versions differ")

func (c *Conn) greet(ctx context.Context) error {
	defer context.AfterFunc(ctx, func() { _ = c.Close() })()
	theirs, err := c.exchangeGreetings()
	if errors.Is(err, identity.ErrStranger) {
		return identity.ErrStranger
	}
	if err != nil && (ctx.Err() != nil || errors.Is(err, os.ErrDeadlineExceeded)) {
		return errors.New("it didn't answer in time")
	}
	if err != nil {
		return fmt.Errorf("no Javelin server of the expected kind answered: %w", err)
	}
	return checkGreeting(theirs)
}

func checkGreeting(theirs string) error {
	var oldest, newest int
	if _, err := fmt.Sscanf(theirs, greeting, &oldest, &newest); err != nil {
		return errors.New("it doesn't greet as Javelin does; check the address")
	}
	advice := "ask its operator to upgrade Javelin"
	if oldest > NewestVersion {
		advice = "upgrade Javelin here (for a client program, `go get -u` and build it again)"
	} else if newest >= OldestVersion {
		return nil
	}
	return fmt.Errorf("%w: the other end speaks %d to %d and this build %d to %d; %s",
		ErrVersion, oldest, newest, OldestVersion, NewestVersion, advice)
}

// maxAnswer has room for the status of a full broker.
const maxAnswer = 16 << 20

// Ask sends a request and waits for its answer.
func Ask[Answer, Request any](ctx context.Context, c *Conn, request *Request) (Answer, error) {
	defer context.AfterFunc(ctx, func() { _ = c.Close() })()
	if err := frame.Write(c, request); err != nil {
		var none Answer
		return none, err
	}
	return frame.Read[Answer](c, maxAnswer)
}
