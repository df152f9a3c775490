package bns

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"

	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/storage/statedir"
	"github.com/javelin/javelin/internal/transport/backoff"
	"github.com/javelin/javelin/internal/transport/identity"
	"github.com/javelin/javelin/internal/transport/link"
)

// Enrolment describes who wants to join.
type Enrolment struct {
	// Invite may be empty if File holds an identity.
	Invite string
	// Role is what the invite must be for. Any will do if it is empty.
	Role identity.Role
	// Name is what the operator's list of members shows.
	Name  string
	Route link.Route
	// File keeps the identity between runs, unless it is empty.
	File string
	// Log, if set, makes Enrol wait for a BNS that is down, and log the reason.
	Log *slog.Logger
}

// Enrol returns a member's client. It calls on the BNS only for an invite that
// this identity hasn't used before.
func Enrol(ctx context.Context, e Enrolment) (*Client, error) {
	c, err := e.enrol(ctx)
	if errors.Is(err, errOvertaken) {
		return e.enrol(ctx) // with the key that the other process stored
	}
	return c, err
}

var errOvertaken = errors.New("another process is enrolling with the same identity file; try again")

func (e Enrolment) enrol(ctx context.Context) (*Client, error) {
	stored, member, err := identity.Load(e.File)
	if err != nil && e.File != "" && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if e.Invite == "" && member == nil {
		return nil, fmt.Errorf("no invite; pass the word from `javelin invite %s` as --invite, or in JAVELIN_INVITE", e.Role)
	}
	if e.Invite == "" {
		return newClient(member, stored, e), nil
	}
	invite, err := identity.ParseInvite(e.Invite)
	if err != nil {
		return nil, err
	}
	key := identity.NewKey()
	switch {
	case invite.Role == identity.BNS:
		return nil, errors.New("this invite is for a second name server, which takes it as --replicate; ask the network's operator for one from `javelin invite`")
	case e.Role != "" && invite.Role != e.Role:
		return nil, fmt.Errorf("the invite in --invite or JAVELIN_INVITE is for a %s, not a %s; ask the network's operator for `javelin invite %[2]s`", invite.Role, e.Role)
	case member == nil:
	case stored.Invite == invite.Digest():
		c := newClient(member, stored, e)
		c.book.update(func(s *identity.Stored) { s.Addresses = invite.Addresses })
		return c, nil
	case stored.Network() != invite.Fingerprint:
		return nil, fmt.Errorf("the invite is to another network than the identity in %s; use a new --dir for it, or delete that file", e.File)
	default:
		key = ed25519.NewKeyFromSeed(stored.Seed)
	}
	return e.withPatience(ctx, invite, key)
}

func (e Enrolment) withPatience(ctx context.Context, invite identity.Invite, key ed25519.PrivateKey) (*Client, error) {
	var retry backoff.Backoff
	told := "" // the error that was logged last
	for {
		request := &wire.Enrol{Role: invite.Role, Secret: invite.Secret[:], Key: identity.PublicKey(key), Name: e.Name}
		reply, err := ask(ctx, e.Route, invite.Addresses, invite.DialTLS(), &wire.Query{Enrol: request})
		if err == nil {
			stored := identity.NewStored(invite, key, reply.Certificate, reply.root)
			stored.NameServers = nameServersIn(reply.Answer)
			stored.Barred = reply.Barred
			return e.keep(ctx, stored)
		}
		if e.Log == nil || IsFinal(err) {
			return nil, err
		}
		if err.Error() != told && ctx.Err() == nil {
			told = err.Error()
			e.Log.Warn("can't enrol yet; will keep trying", "cause", told)
		}
		if !retry.Wait(ctx) {
			return nil, ctx.Err()
		}
	}
}

// keep stores a new identity, unless another process has stored one meanwhile.
func (e Enrolment) keep(ctx context.Context, stored identity.Stored) (*Client, error) {
	member, err := identity.NewMember(stored.Seed, stored.Certificate, stored.Authority)
	if err != nil {
		return nil, err
	}
	if e.File != "" {
		err := statedir.WithLock(ctx, e.File, func() error {
			other, _, err := identity.Load(e.File)
			if err == nil && !bytes.Equal(other.Seed, stored.Seed) {
				return errOvertaken
			}
			if err == nil { // a new invite asks nothing new of its volunteer
				stored.KnowsCommands = other.KnowsCommands
			}
			return statedir.Write(e.File, stored)
		})
		if err != nil {
			return nil, err
		}
	}
	return newClient(member, stored, e), nil
}

// Try asks one name server whether it would accept an invite, without using it up. The answer lists the brokers.
func Try(ctx context.Context, route link.Route, invite identity.Invite, address string) (wire.Answer, error) {
	request := &wire.Enrol{Role: invite.Role, Secret: invite.Secret[:], Try: true}
	reply, err := ask(ctx, route, []string{address}, invite.DialTLS(), &wire.Query{Enrol: request})
	return reply.Answer, err
}
