package link

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/javelin/javelin/internal/transport/identity"
)

const (
	// checksPerTimeout is how often the peer is checked in one heartbeat timeout.
	// A heartbeat goes out at every second check.
	checksPerTimeout = 10
	// stallTimeout is how long a session's writes may all stand still, unless its heartbeat timeout is longer.
	// It is generous because yamux shows a reader's progress only every 512 KiB.
	stallTimeout = 2 * time.Minute
)

// ErrSilent is why a session ends when nothing arrives for its whole timeout.
var ErrSilent = errors.New("no heartbeat")

// watch ends the session when the peer falls silent or stops reading, and returns once the session has ended.
// It counts checks, not time: after this process has been frozen, its peers must not all look dead.
func (s *Session) watch(timeout time.Duration) {
	interval := timeout / checksPerTimeout
	longestStall := max(stallTimeout, timeout)
	tick := time.NewTicker(interval)
	defer tick.Stop()
	var silentChecks, stalledChecks int // in a row
	for {
		select {
		case <-s.ctx.Done():
			return
		case <-tick.C:
		}
		silentChecks++
		if heard := s.conn.socket.heard.Swap(false); heard {
			silentChecks = 0
		}
		stalledChecks++
		if wrote := s.wrote.Swap(false); wrote || s.writers.Load() == 0 || s.peerMayPause() {
			stalledChecks = 0
		}
		switch {
		case silentChecks >= checksPerTimeout:
			s.End(fmt.Errorf("%w for %v", ErrSilent, timeout))
		case stalledChecks >= int(longestStall/interval):
			s.End(fmt.Errorf("%w for %v", ErrBacklog, longestStall))
		}
	}
}

// peerMayPause reports whether the peer may stop reading for as long as it likes. A client does so whenever its
// program is busy with a result, and it holds no work that others could do. Dropping it could cost it its job.
func (s *Session) peerMayPause() bool { return s.conn.Peer.Role == identity.Client }

func (s *Session) sendHeartbeats(to io.Writer, timeout time.Duration) {
	tick := time.NewTicker(2 * timeout / checksPerTimeout)
	defer tick.Stop()
	for {
		select {
		case <-s.ctx.Done():
			return
		case <-tick.C:
			_, _ = to.Write([]byte{0}) // a broken session shows itself to the reader
		}
	}
}

// discardHeartbeats keeps the window of the peer's heartbeats open. The socket has already noted their arrival.
func (s *Session) discardHeartbeats(from io.Reader) {
	buf := make([]byte, 16) // io.Discard would hold 8 KiB for each of a broker's hosts
	for {
		if _, err := from.Read(buf); err != nil {
			s.End(errClosed)
			return
		}
	}
}
