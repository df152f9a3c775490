package broker_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"log/slog"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/javelin/javelin/bns"
	"github.com/javelin/javelin/broker"
	"github.com/javelin/javelin/internal/cluster/roster"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/test/memnet"
	"github.com/javelin/javelin/internal/transport/identity"
	"github.com/javelin/javelin/internal/transport/link"
	"github.com/javelin/javelin/internal/ui/metrics"
)

const (
	nameServerAddress = "127.0.0.1:7400"
	brokerAddress     = "127.0.0.1:7402"
	heartbeatTimeout  = 10 * time.Second
	grace             = 2 * time.Minute
	chunkSize         = 64 << 10
)

// rig is a real broker and name server, on a network in memory. The test plays their hosts and clients.
type rig struct {
	t         *testing.T
	network   *memnet.Network
	authority *identity.Authority
	// names vouches for the broker, and so never dials it.
	names *bns.Server
	dir   string
	// isDurable makes the broker's next life store all that a real one does.
	isDurable bool
	// stopBroker ends the broker's latest life, and waits for that.
	stopBroker func()
}

func inFakeTime(t *testing.T, test func(*testing.T, *rig)) {
	t.Helper()
	memnet.Test(t, func(t *testing.T, network *memnet.Network) {
		r := &rig{t: t, network: network, dir: t.TempDir()}
		r.startNameServer()
		r.startBroker()
		test(t, r)
	})
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// runAll runs tasks until stop is called or the test ends, and then calls release.
func (r *rig) runAll(release func() error, tasks ...func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(r.t.Context())
	var running sync.WaitGroup
	for _, task := range tasks {
		running.Go(func() { _ = task(ctx) })
	}
	stop = sync.OnceFunc(func() {
		cancel()
		running.Wait()
		check(r.t, release())
	})
	r.t.Cleanup(stop)
	return stop
}

func (r *rig) startNameServer() {
	dir := r.t.TempDir()
	listener := link.NewListener(r.network.Listen(nameServerAddress))
	server, err := bns.New(r.t.Context(), bns.Config{
		Dir:       dir,
		Listener:  listener,
		Advertise: nameServerAddress,
		Log:       slog.New(slog.DiscardHandler),
		Metrics:   metrics.New(),
	})
	check(r.t, err)
	r.runAll(server.Close, listener.Run, func(ctx context.Context) error { return server.Run(ctx, func() {}) })
	r.names = server
	r.authority, err = identity.LoadAuthority(dir)
	check(r.t, err)
}

// startBroker starts one on the rig's folder. It has room for four chunks of data.
func (r *rig) startBroker() {
	listener := link.NewListener(r.network.Listen(brokerAddress))
	b, err := broker.New(r.t.Context(), broker.Config{
		Dir:      r.dir,
		Invite:   r.authority.Invite(identity.Broker).Word(),
		Listener: listener,
		Route:    link.Route{Dialer: r.network},
		Roster:   roster.Config{Advertise: brokerAddress, Beside: r.names},
		MaxHosts: 2,
		Timeout:  heartbeatTimeout,
		Grace:    grace,
		Keep:     time.Hour,
		DataDisk: 4*chunkSize + chunkSize/2,
		Volatile: !r.isDurable,
		Log:      slog.New(slog.DiscardHandler),
		Metrics:  metrics.New(),
	})
	check(r.t, err)
	r.stopBroker = r.runAll(b.Close, listener.Run, b.Run)
	<-b.Listed()
}

func (r *rig) restartBroker() {
	r.stopBroker()
	r.startBroker()
}

func (r *rig) enrol(role identity.Role) *bns.Client {
	r.t.Helper()
	member, err := bns.Enrol(r.t.Context(), bns.Enrolment{
		Invite: r.authority.Invite(role).Word(),
		Route:  link.Route{Dialer: r.network},
	})
	check(r.t, err)
	return member
}

// join starts a session with the broker.
func (r *rig) join(member *bns.Client, hello *wire.Hello) *link.Session {
	r.t.Helper()
	conn, welcome, err := member.Greet(r.t.Context(), brokerAddress, hello)
	check(r.t, err)
	session, err := link.Multiplex(r.t.Context(), conn, welcome.Timeout)
	check(r.t, err)
	r.t.Cleanup(func() { _ = session.Close(nil) })
	return session
}

// ask makes a request that has only the Welcome for an answer.
func (r *rig) ask(member *bns.Client, hello *wire.Hello) (wire.Welcome, error) {
	conn, welcome, err := member.Greet(r.t.Context(), brokerAddress, hello)
	if err == nil {
		_ = conn.Close() // the broker hangs up too
	}
	return welcome, err
}

func (r *rig) status(member *bns.Client) *wire.Status {
	r.t.Helper()
	welcome, err := r.ask(member, &wire.Hello{Status: true})
	check(r.t, err)
	return welcome.Status
}

// pass lets fake time go by, and the broker do all that is then due.
func pass(d time.Duration) {
	<-time.After(d)
	synctest.Wait()
}

func hashOf(data []byte) wire.Hash { return sha256.Sum256(data) }

func reasonOf(err error) string {
	if refusal, ok := errors.AsType[*wire.Refusal](err); ok {
		return refusal.Reason
	}
	return ""
}
