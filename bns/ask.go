package bns

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/transport/link"
)

// askNextAfter is how long one server may take before the next is asked too.
const askNextAfter = 500 * time.Millisecond

// reply is an answer, and the certificate of the authority behind it.
type reply struct {
	wire.Answer
	root []byte
}

// ask puts a query to the first BNS that answers.
func ask(ctx context.Context, route link.Route, addresses []string, config *tls.Config, query *wire.Query) (reply, error) {
	r, err := firstOf(ctx, addresses, func(ctx context.Context, address string) (reply, error) {
		c, err := route.Dial(ctx, address, config)
		if err != nil {
			return reply{}, err
		}
		defer c.Close()
		answer, err := link.Ask[wire.Answer](ctx, c, query)
		if err != nil {
			return reply{}, fmt.Errorf("%s: %w", address, err)
		}
		return reply{answer, c.ConnectionState().PeerCertificates[1].Raw}, nil
	})
	switch {
	case r.Refusal != nil:
		return r, r.Refusal
	case err == nil:
		return r, nil
	case !IsFinal(err) && !errors.Is(err, link.ErrProxy):
		err = fmt.Errorf("%w; check that it is running and that its port is open", err)
	}
	return r, fmt.Errorf("the name service at %w", err)
}

// firstOf returns the first success. It tries each address when the one before has failed or is slow.
func firstOf[T any](ctx context.Context, addresses []string, try func(context.Context, string) (T, error)) (none T, err error) {
	type result struct {
		value T
		err   error
	}
	var callers sync.WaitGroup
	defer callers.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	results := make(chan result, len(addresses))
	for started, failed := 0, 0; failed < len(addresses); {
		var slow <-chan time.Time
		if started < len(addresses) {
			address := addresses[started]
			callers.Go(func() {
				value, err := try(ctx, address)
				results <- result{value, err}
			})
			started++
			slow = time.After(askNextAfter)
		}
		select {
		case <-slow:
		case r := <-results:
			if r.err == nil {
				return r.value, nil
			}
			failed++
			err = milder(err, r.err)
		}
	}
	if err == nil {
		err = errors.New("no address is known")
	}
	return none, err
}

// milder keeps the first error that isn't final: one server's last word is no reason to give up on the others.
func milder(old, latest error) error {
	if old == nil || IsFinal(old) {
		return latest
	}
	return old
}
