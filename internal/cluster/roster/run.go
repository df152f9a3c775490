package roster

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/javelin/javelin/internal/cluster/gossip"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/storage/statedir"
)

const (
	// announceEvery bounds how often a change of room is gossiped.
	announceEvery = 500 * time.Millisecond
	// aloneAfter is how long a restarted broker waits for a silent BNS.
	aloneAfter = 2 * time.Second
)

type reply struct {
	server string
	answer wire.Answer
	err    error
}

// run is the state of Run's loop.
type run struct {
	*Roster
	standing
	callers sync.WaitGroup
	replies chan reply
	calling map[string]bool   // the name servers that owe a reply
	rules   map[string]string // the digest of the rules that each name server last gave
	ready   bool
	told    string // the trouble last logged
}

// Run registers with every BNS and renews, through any outage of them. It
// returns when ctx ends, or the BNS refuses the broker for good.
func (r *Roster) Run(ctx context.Context) error {
	l := &run{Roster: r, replies: make(chan reply), calling: map[string]bool{}, rules: map[string]string{}}
	l.proven = r.stored.Address != "" && r.stored.Advertise == r.config.Advertise
	l.latest = map[string]error{}
	defer r.unlist(ctx)
	defer r.saveVerdicts()
	defer l.callers.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	renew := time.NewTicker(wire.RenewEvery)
	defer renew.Stop()
	announce := time.NewTicker(announceEvery)
	defer announce.Stop()
	impatience := time.After(aloneAfter)
	l.register(ctx)
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-announce.C:
			r.saveVerdicts()
		case <-renew.C:
			l.register(ctx)
		case <-impatience:
			// An unproven address waits for its check.
			if l.proven {
				l.goAlone()
			}
		case reply := <-l.replies:
			if err := l.hear(reply); err != nil && ctx.Err() == nil {
				return err
			}
		}
		l.announce()
	}
}

func (r *Roster) nameServers() []string {
	servers := r.broker.Names.NameServers()
	for _, m := range r.config.Gossip.Members() {
		if m.NameServer && !slices.Contains(servers, m.Listing.Address) {
			servers = append(servers, m.Listing.Address)
		}
	}
	// The first address is from the invite, and reaches the BNS beside, whose advertised address may not work from here.
	if r.beside != "" {
		return append(servers[:1:1], slices.DeleteFunc(servers[1:], func(s string) bool { return s == r.beside })...)
	}
	return servers
}

// register calls each name server apart, so that a silent one delays no other.
func (l *run) register(ctx context.Context) {
	register := wire.Register{
		Address: l.config.Advertise, Secondary: l.config.Secondary, Room: l.broker.Room(),
		Gossip: l.config.Gossip.Address(), Bans: l.unsent(),
	}
	for _, server := range l.nameServers() {
		if l.calling[server] {
			continue
		}
		l.calling[server] = true
		register.Rules = l.rules[server]
		query := &wire.Query{Register: new(register)}
		l.callers.Go(func() {
			answer, err := l.broker.Names.AskAt(ctx, query, server)
			if err == nil && answer.Registered == nil {
				err = errors.New("the name service's answer lacks the registration; run the same Javelin on all servers")
			}
			if ctx.Err() == nil {
				select {
				case l.replies <- reply{server, answer, err}:
				case <-ctx.Done():
				}
			}
		})
	}
}

// hear returns the error with which the broker must stop, if any.
func (l *run) hear(r reply) error {
	delete(l.calling, r.server)
	l.latest[r.server] = r.err
	if r.err == nil {
		l.rules[r.server] = r.answer.Registered.Rules
		if len(r.answer.Registered.Verdicts) > 0 {
			l.learnVerdicts(r.answer.Registered.Verdicts)
		}
		if about := r.answer.Registered.About; about != nil {
			l.learnAbout(*about)
		}
		l.accept(r.answer)
		return nil
	}
	if wire.RefusedFor(r.err, wire.ReasonBarred) {
		return r.err
	}
	fatal, cause := l.judge(l.nameServers())
	if fatal {
		return cause
	}
	if cause != nil {
		if cause.Error() != l.told {
			l.told = cause.Error()
			l.broker.Log.Warn("can't register; jobs go on, but new members may not find this broker", "cause", cause)
		}
		l.goAlone()
	}
	return nil
}

func (l *run) accept(answer wire.Answer) {
	registered := answer.Registered
	address := registered.Address
	if l.accepted {
		// Name servers may see one broker call from different addresses.
		address = l.Address()
	}
	if now := (stored{storedVersion, l.config.Advertise, address, registered.GossipKey}); now != l.stored {
		l.stored = now
		if err := statedir.Write(l.file(), now); err != nil {
			l.broker.Log.Warn("can't store the registration; a restart will need the name service", "cause", err)
		}
	}
	l.mu.Lock()
	l.address = address
	l.heard = slices.DeleteFunc(revise(l.heard, answer), func(b wire.Listing) bool { return b.Address == registered.Address })
	l.mu.Unlock()
	l.config.Gossip.Suggest(answer.Seeds)
	if !l.accepted || l.told != "" {
		l.broker.Log.Info("broker registered", "address", address)
	}
	l.accepted = true
	l.told = ""
	l.becomeReady()
}

// goAlone carries on from the last run's registration, if there was one.
func (l *run) goAlone() {
	if l.ready || l.stored.Address == "" {
		return
	}
	host, port, _ := net.SplitHostPort(l.config.Advertise)
	if host == "" {
		host, _, _ = net.SplitHostPort(l.stored.Address)
	}
	l.mu.Lock()
	l.address = net.JoinHostPort(host, port)
	l.mu.Unlock()
	l.becomeReady()
}

func (l *run) becomeReady() {
	if !l.ready {
		l.ready = true
		l.broker.Log.Info("broker ready", "address", l.Address(), "secondary", l.config.Secondary)
		close(l.listed)
	}
}

// announce waits for the broker to be ready, so that gossip spreads no address that is about to be refused.
func (l *run) announce() {
	if l.ready && l.config.Gossip != nil {
		self := wire.Listing{Address: l.Address(), Secondary: l.config.Secondary, Room: l.broker.Room()}
		l.config.Gossip.Announce(l.stored.GossipKey, func(m *gossip.Member) {
			m.Listing = self
			m.Broker = true
		})
	}
}

// unlist is a courtesy: the listing would expire anyway.
func (r *Roster) unlist(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	var callers sync.WaitGroup
	for _, server := range r.nameServers() {
		callers.Go(func() {
			leaving := &wire.Register{Address: r.config.Advertise, Leaving: true}
			_, _ = r.broker.Names.AskAt(ctx, &wire.Query{Register: leaving}, server)
		})
	}
	callers.Wait()
}
