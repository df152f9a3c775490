package bns

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"time"

	"github.com/javelin/javelin/internal/cluster/gossip"
	"github.com/javelin/javelin/internal/cluster/members"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/transport/identity"
	"github.com/javelin/javelin/internal/transport/link"
)

// The authority never changes, so a replica copies it once. Brokers register
// with every name server. Each name server asks the others where the rest are, and for their rules and rolls.

const introduceEvery = 5 * time.Second

// replicate copies the authority into config.Dir, unless it is there already.
func replicate(ctx context.Context, config Config) (copied bool, err error) {
	invite, err := identity.ParseInvite(config.Replicate)
	if err != nil {
		return false, fmt.Errorf("--replicate: %w", err)
	}
	if invite.Role != identity.BNS {
		return false, fmt.Errorf("--replicate has the invite for a %s; give it the word from `javelin bns invite`", invite.Role)
	}
	own, err := identity.LoadAuthority(config.Dir)
	switch {
	case err == nil && own.Invite(identity.Host).Fingerprint != invite.Fingerprint:
		return false, fmt.Errorf("%s holds another network than the one to replicate; use a new --dir", config.Dir)
	case !errors.Is(err, fs.ErrNotExist):
		return false, err
	}
	reply, err := ask(ctx, link.Route{}, invite.Addresses, invite.DialTLS(), &wire.Query{Replicate: &wire.Replicate{Secret: invite.Secret[:]}})
	if err != nil {
		return false, err
	}
	// The rules are stored first, so that the replica never admits anyone by an invite that has been withdrawn.
	if r := reply.Records; r != nil && r.Rules != nil {
		if err := members.Merge(ctx, config.Dir, *r.Rules); err != nil {
			return false, err
		}
	}
	return true, identity.Import(config.Dir, config.Advertise, reply.Authority)
}

func (s *Server) handOver(r *wire.Replicate, c *link.Conn) wire.Answer {
	exported, err := s.authority.Export(r.Secret, time.Now())
	if err != nil {
		return refuse("invite", err.Error())
	}
	s.log.Warn("the network's identity was copied to a new name server", "caller", c.RemoteAddr())
	return wire.Answer{Authority: exported, Records: &wire.Records{Rules: &s.door.rules().Rules}}
}

// meet lists a name server that has introduced itself.
func (s *Server) meet(ctx context.Context, other identity.NameServer, has wire.Has, c *link.Conn) wire.Answer {
	if !slices.Contains(s.authority.NameServers(), other) {
		if answer := s.check(ctx, other.Address, c); answer.Refusal != nil {
			return answer
		}
		if err := s.authority.AddNameServer(other); err != nil {
			return refuse("replica", err.Error())
		}
		s.log.Info("name server listed", "address", other.Address)
	}
	return wire.Answer{Seeds: s.seeds(), Records: s.door.share(has)}
}

// Run keeps this server known to the other name servers until ctx ends. It
// calls ready at once or, in a new replica, when the server that it was copied from has listed it.
func (s *Server) Run(ctx context.Context, ready func()) error {
	self := s.authority.NameServers()[0]
	if s.replicated {
		// Import lists the source second.
		if _, err := s.introduceTo(ctx, s.authority.NameServers()[1].Address); err != nil {
			return err
		}
	}
	s.gossip.Announce(s.authority.GossipKey(), func(m *gossip.Member) {
		m.Listing.Address = self.Address
		m.NameServer = true
	})
	ready()
	var heardOf []string
	told := "" // the refusal that was logged last
	for {
		known := identity.Addresses(s.authority.NameServers())
		others := slices.DeleteFunc(distinct(known, heardOf), func(address string) bool { return address == self.Address })
		var refusal error
		heardOf, refusal = s.introduce(ctx, others)
		if refusal != nil && refusal.Error() != told {
			told = refusal.Error()
			s.log.Warn("another name server doesn't list this one", "cause", told)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(introduceEvery):
		}
	}
}

// introduce returns the name servers that the others know, and any refusal.
// A server that is merely down is not reported.
func (s *Server) introduce(ctx context.Context, others []string) (heardOf []string, refusal error) {
	lists := make([][]string, len(others))
	errs := make([]error, len(others))
	var callers sync.WaitGroup
	for i, address := range others {
		callers.Go(func() { lists[i], errs[i] = s.introduceTo(ctx, address) })
	}
	callers.Wait()
	return distinct(lists...), errors.Join(slices.DeleteFunc(errs, func(err error) bool { return !IsFinal(err) })...)
}

func (s *Server) introduceTo(ctx context.Context, address string) ([]string, error) {
	s.mu.Lock()
	has := wire.Has{Rules: s.door.rules().digest, Entries: s.copied[address]}
	s.mu.Unlock()
	query := &wire.Query{Introduce: &s.authority.NameServers()[0], Has: has}
	reply, err := ask(ctx, link.Route{}, []string{address}, s.self.DialTLS(identity.BNS), query)
	if reply.Records != nil {
		learnt := s.door.learn(ctx, reply.Records)
		if learnt {
			s.mu.Lock()
			s.copied[address] = reply.Records.Next
			s.mu.Unlock()
		}
	}
	s.gossip.Suggest(reply.Seeds)
	return nameServersIn(reply.Answer), err
}
