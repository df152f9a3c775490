//go:build !javelin_guest

package client

import (
	"fmt"
	"slices"

	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/wire"
)

// wanted returns the platforms whose guests a job starts with. A named job needs
// them all, since its client may be gone when other hosts come.
func (c *connection) wanted(s *session) []string {
	if c.config.Job != "" {
		return c.programs.order
	}
	return append(slices.Clone(s.platforms), c.programs.order[0])
}

// offer sends the guests for these platforms, each once it is built.
func (c *connection) offer(s *session, platforms []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, platform := range platforms {
		p := c.programs.byPlatform[platform]
		if p != nil && !s.offered[platform] && c.open.Err() == nil {
			s.offered[platform] = true
			c.workers.Go(func() { c.upload(s, p) })
		}
	}
}

// owesGuests reports whether the named jobs' home has yet to confirm a guest that this program can give it.
func (c *connection) owesGuests() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	isOwed := func(platform string) bool {
		home, confirmed := c.guestsAt[platform]
		return c.programs.coming([]string{platform}) && (!confirmed || home != c.noted.ID)
	}
	return c.embedded == nil && slices.ContainsFunc(c.programs.order, isOwed)
}

// upload waits for a guest to be built, and sends it.
func (c *connection) upload(s *session, p *program) {
	select {
	case <-p.built:
	case <-s.Context().Done():
		return
	}
	if p.err != nil {
		if c.open.Err() == nil {
			c.display.Note("hosts on %s can't take part: %v", p.platform, p.err)
		}
		return
	}
	refusal, err := s.send(p, wire.Guest{
		Platform:  p.platform,
		Hash:      p.hash,
		Size:      p.size,
		Signature: c.names.Member.SignGuest(p.hash),
	})
	switch {
	case refusal != nil:
		s.refuse(refusal)
	case err != nil:
		// A broker takes each platform's guest once a session, and may have this one.
		// So only a new session can try again.
		s.End(fmt.Errorf("sending the program: %w", err))
	default:
		c.mu.Lock()
		defer c.mu.Unlock()
		c.guestsAt[p.platform] = s.broker.ID
	}
}

// send returns a refusal, which another session would not mend, or an error if the stream broke.
func (s *session) send(p *program, g wire.Guest) (*wire.Refusal, error) {
	stream, err := s.Open()
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	if err := frame.Write(stream, &wire.Request{Upload: &g}); err != nil {
		return nil, err
	}
	receipt, err := frame.Read[wire.Receipt](stream, limit.SmallFrame)
	if err != nil || !receipt.Send {
		return receipt.Refusal, err
	}
	data, err := p.load()
	if err != nil {
		return &wire.Refusal{Final: true, Message: fmt.Sprintf("this client's guest for %s can't be read: %v; build the client again", p.platform, err)}, nil
	}
	// A broker that can't store the guest answers without reading it all.
	written := make(chan struct{})
	go func() {
		defer close(written)
		_, _ = stream.Write(data)
	}()
	receipt, err = frame.Read[wire.Receipt](stream, limit.SmallFrame)
	_ = stream.Close()
	<-written
	return receipt.Refusal, err
}
