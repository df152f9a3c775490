package bns

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/javelin/javelin/internal/cluster/members"
	"github.com/javelin/javelin/internal/protocol/membership"
	"github.com/javelin/javelin/internal/protocol/plain"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/transport/identity"
	"github.com/javelin/javelin/internal/transport/link"
	"github.com/javelin/javelin/internal/transport/ratelimit"
)

// addressesPerInvite is how many addresses' rations of enrolments one invite has.
const addressesPerInvite = 10

// door decides who enrols, and who is barred. It is safe for concurrent use.
type door struct {
	authority *identity.Authority
	log       *slog.Logger

	mu                  sync.Mutex
	watch               members.Watch
	current             *rulebook
	roll                *members.Roll
	byAddress, byInvite *ratelimit.Ration
}

// rulebook is one version of the rules, with what follows from it. It never changes.
type rulebook struct {
	members.Rules
	digest   string
	about    membership.About
	bySecret map[identity.Secret]members.Terms
	barred   []string // the IDs of revoked brokers
}

func openDoor(config Config, authority *identity.Authority) (*door, error) {
	burst := config.EnrolBurst
	if burst == 0 {
		burst = members.EnrolBurst
	}
	roll, err := members.ReadRoll(config.Dir)
	if err != nil {
		return nil, err
	}
	d := &door{
		authority: authority,
		log:       config.Log,
		watch:     members.Watch{Dir: config.Dir},
		roll:      roll,
		byAddress: ratelimit.New(burst, time.Second),
		byInvite:  ratelimit.New(burst*addressesPerInvite, time.Second/addressesPerInvite),
	}
	return d, d.reload()
}

func (d *door) reload() error {
	rules, err := members.ReadRules(d.watch.Dir)
	if err != nil {
		return err
	}
	d.current = &rulebook{
		Rules:    rules,
		digest:   rules.Digest(),
		about:    rules.About(),
		bySecret: map[identity.Secret]members.Terms{},
		barred:   rules.Verdicts.Brokers(),
	}
	for _, t := range rules.Invites.All() {
		d.current.bySecret[d.authority.NamedInvite(t.Role, t.Name, t.Generation).Secret] = t
	}
	return nil
}

func (d *door) rules() *rulebook {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.watch.Changed() {
		if err := d.reload(); err != nil {
			d.log.Error("going on with the rules as they were", "cause", err)
		}
	}
	return d.current
}

const askAgain = "ask its operator for a new one from `javelin invite`"

func (d *door) enrol(e *wire.Enrol, c *link.Conn) wire.Answer {
	rules := d.rules()
	// With no secret, only a broker in good standing may enrol anyone: the host in a browser.
	terms := members.Terms{Role: identity.Host, Name: members.BrowserInvite}
	known := c.Peer.Role == identity.Broker && rules.Verdicts.Check(c.Peer) == nil
	if len(e.Secret) == len(identity.Secret{}) {
		terms, known = rules.bySecret[identity.Secret(e.Secret)]
	}
	if !known || terms.Role != e.Role {
		return refuse("invite", "the network doesn't accept this invite; "+askAgain)
	}
	if e.Try {
		d.mu.Lock()
		defer d.mu.Unlock()
		return d.checkTerms(terms)
	}
	peer, err := identity.NewPeer(e.Role, terms.Name, e.Key)
	if err != nil {
		return refuse("key", err.Error())
	}
	if err := rules.Verdicts.Check(peer); err != nil {
		return refuse(wire.ReasonBarred, err.Error())
	}
	entry := members.Entry{
		ID: peer.ID, Role: e.Role, Name: plain.Line(e.Name, 64),
		Invite: terms.Name, Generation: terms.Generation,
		Joined: time.Now().UTC().Truncate(time.Second),
	}
	answer := d.enter(entry, terms, c.RemoteAddr())
	if answer.Refusal != nil {
		return answer
	}
	return wire.Answer{Certificate: d.authority.Certify(peer, time.Now())}
}

func (d *door) checkTerms(terms members.Terms) wire.Answer {
	if err := terms.Check(d.roll.Uses(terms), time.Now()); err != nil {
		return refuse("invite", fmt.Sprintf("this invite to the network %v; %s", err, askAgain))
	}
	return wire.Answer{}
}

// enter puts a member on the roll. A member that asks again, because the answer
// was lost, costs its invite no second use.
func (d *door) enter(entry members.Entry, terms members.Terms, from net.Addr) wire.Answer {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.roll.Has(entry) {
		return wire.Answer{}
	}
	if answer := d.checkTerms(terms); answer.Refusal != nil {
		return answer
	}
	now := time.Now()
	address, _ := netip.ParseAddrPort(from.String())
	withinRations := d.byAddress.Take(ratelimit.Source(address.Addr()), now) &&
		d.byInvite.Take(string(terms.Role)+" "+terms.Name, now)
	if !withinRations {
		return postpone("rate", "too many have enrolled just now from this address or with this invite; try again in a moment, or ask the operator to raise --enrol-burst")
	}
	err := d.roll.Add(terms.MaxUses > 0, entry)
	if err != nil {
		d.log.Error("can't write the roll of members", "cause", err)
	}
	if !d.roll.Has(entry) {
		return postpone("disk", "the name service can't add to its roll of members; its operator finds the cause in its log")
	}
	return wire.Answer{}
}

// hearBans takes in a broker's verdicts, which can only be bans of hosts.
func (d *door) hearBans(ctx context.Context, bans []members.Verdict) {
	var news members.Rules
	known := d.rules().Verdicts
	for _, v := range bans {
		if v.Ban && len(v.Member) == identity.IDSize && !known.Covers(v) {
			news.Verdicts = append(news.Verdicts, v)
		}
	}
	if len(news.Verdicts) > 0 {
		d.merge(ctx, news)
	}
}

func (d *door) merge(ctx context.Context, news members.Rules) {
	if err := members.Merge(ctx, d.watch.Dir, news); err != nil && ctx.Err() == nil {
		d.log.Error("can't store the rules", "cause", err)
	}
}

// share returns what another name server lacks.
func (d *door) share(has wire.Has) *wire.Records {
	const page = 20_000
	r := &wire.Records{}
	if rules := d.rules(); rules.digest != has.Rules {
		r.Rules = &rules.Rules
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	all := d.roll.Entries
	from := has.Entries
	if from < 0 || from > len(all) { // this roll has been restored from a back-up
		from = 0
	}
	r.Next = min(from+page, len(all))
	r.Entries = all[from:r.Next]
	return r
}

// learn takes in another name server's records, and reports whether it could.
func (d *door) learn(ctx context.Context, r *wire.Records) bool {
	if r.Rules != nil {
		d.merge(ctx, *r.Rules)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	err := d.roll.Add(false, r.Entries...)
	return err == nil
}
