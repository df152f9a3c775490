package host_test

import (
	"context"
	"io"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/transport/identity"
	"github.com/javelin/javelin/internal/transport/link"
)

const (
	nameServerAddress = "127.0.0.1:7400"
	brokerAddress     = "127.0.0.1:7401"
	heartbeatTimeout  = 10 * time.Second
	// theJob is the one job that each test has.
	theJob wire.JobID = "job"
)

// startServers sets up a network with a name server, a broker and a researcher.
func (r *rig) startServers() {
	var err error
	r.authority, _, err = identity.OpenAuthority(r.t.TempDir(), nameServerAddress)
	check(r.t, err)
	r.researcher = r.newMember(identity.Client)
	r.serve(nameServerAddress, identity.BNS, r.answerQuery)
	r.broker = r.startBroker(brokerAddress)
}

func (r *rig) newMember(role identity.Role) *identity.Member {
	member, err := r.authority.NewMember(role)
	check(r.t, err)
	return member
}

// serve plays a role at an address, until stop or the end of the test.
func (r *rig) serve(address string, role identity.Role, handle func(context.Context, *link.Conn)) (stop func()) {
	listener := link.NewListener(r.network.Listen(address))
	listener.Offer(link.Service{Member: r.newMember(role), Handle: handle, Refused: func(error) {}})
	ctx, cancel := context.WithCancel(r.t.Context())
	var serving sync.WaitGroup
	serving.Go(func() { _ = listener.Run(ctx) })
	stop = func() {
		cancel()
		serving.Wait()
	}
	r.t.Cleanup(stop)
	return stop
}

// answerQuery is a name server that enrols anyone, and lists the broker that was started last.
func (r *rig) answerQuery(_ context.Context, conn *link.Conn) {
	query, err := frame.Read[wire.Query](conn, limit.SmallFrame)
	if err != nil {
		return
	}
	r.mu.Lock()
	answer := wire.Answer{Brokers: []wire.Listing{{Address: r.listed, Room: 1}}}
	r.mu.Unlock()
	if query.Enrol != nil {
		answer.Certificate = r.authority.Certify(identity.Peer{Role: identity.Host, Key: query.Enrol.Key}, time.Now())
	}
	_ = frame.Write(conn, &answer) // a host that has found its broker may have hung up
}

// broker hands each host that says hello to the test.
type broker struct {
	t      *testing.T
	visits chan *visit
	stop   func()
}

func (r *rig) startBroker(address string) *broker {
	b := &broker{t: r.t, visits: make(chan *visit)}
	b.stop = r.serve(address, identity.Broker, b.handle)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.listed = address
	return b
}

func (b *broker) handle(ctx context.Context, conn *link.Conn) {
	hello, err := frame.Read[wire.Hello](conn, limit.SmallFrame)
	if err != nil {
		return
	}
	v := &visit{t: b.t, conn: conn, hello: hello.Host}
	v.open, v.hangUp = context.WithCancel(ctx)
	select {
	case b.visits <- v:
	case <-ctx.Done():
	}
	<-v.open.Done()
}

// refuse turns the next host away.
func (b *broker) refuse(refusal wire.Refusal) {
	b.t.Helper()
	v := await(b.t, "a hello", b.visits)
	check(b.t, frame.Write(v.conn, &wire.Welcome{Refusal: &refusal}))
	synctest.Wait()
	v.hangUp()
}

// welcomeAndFreeze takes the next host in, and then neither reads nor writes.
func (b *broker) welcomeAndFreeze() {
	b.t.Helper()
	v := await(b.t, "a hello", b.visits)
	check(b.t, frame.Write(v.conn, &wire.Welcome{Timeout: heartbeatTimeout}))
}

// welcome takes the next host in.
func (b *broker) welcome() *visit {
	b.t.Helper()
	v := await(b.t, "a hello", b.visits)
	check(b.t, frame.Write(v.conn, &wire.Welcome{Timeout: heartbeatTimeout}))
	var err error
	v.session, err = link.Multiplex(v.open, v.conn, heartbeatTimeout)
	check(b.t, err)
	b.t.Cleanup(func() { _ = v.session.Close(nil) })
	v.control, err = v.session.Accept()
	check(b.t, err)
	synctest.Wait()
	return v
}

// visit is one connection of the host, as its broker sees it.
type visit struct {
	t      *testing.T
	conn   *link.Conn
	hello  *wire.HostHello
	open   context.Context
	hangUp context.CancelFunc

	// These are set by a welcome.
	session *link.Session
	control *link.Stream
}

// send sends a message about the job, and returns once the host has done all that follows from it.
func (v *visit) send(msg wire.ToHost) {
	v.t.Helper()
	msg.Job = theJob
	check(v.t, frame.Write(v.control, &msg))
	synctest.Wait()
}

// expect skips messages until one matches.
func (v *visit) expect(what string, matches func(wire.FromHost) bool) wire.FromHost {
	v.t.Helper()
	defer time.AfterFunc(patience, v.hangUp).Stop()
	for {
		msg, err := frame.Read[wire.FromHost](v.control, limit.Frame)
		if err != nil {
			v.t.Fatalf("waiting for %s: %v", what, err)
		}
		if matches(msg) {
			return msg
		}
	}
}

func (v *visit) expectUpdate(piece lease.ID) *lease.Update {
	v.t.Helper()
	isAboutPiece := func(msg wire.FromHost) bool {
		return msg.Report != nil && msg.Report.Update != nil && msg.Report.Update.ID == piece
	}
	return v.expect("an update", isAboutPiece).Report.Update
}

func (v *visit) expectUnfit() *wire.Unfit {
	v.t.Helper()
	return v.expect("word that the host is unfit", func(msg wire.FromHost) bool { return msg.Unfit != nil }).Unfit
}

// nextFetch returns the host's next request for a guest or a chunk, and the stream for the answer.
func (v *visit) nextFetch() (wire.Fetch, *link.Stream) {
	v.t.Helper()
	defer time.AfterFunc(patience, v.hangUp).Stop()
	stream, err := v.session.Accept()
	check(v.t, err)
	request, err := frame.Read[wire.Fetch](stream, limit.SmallFrame)
	check(v.t, err)
	return request, stream
}

// answer sends a receipt and then any content, and returns once the host has done all that follows from those.
func (v *visit) answer(stream *link.Stream, receipt wire.Receipt, content string) {
	v.t.Helper()
	check(v.t, frame.Write(stream, &receipt))
	_, err := io.WriteString(stream, content)
	check(v.t, err)
	synctest.Wait()
}

func (v *visit) serveGuest(content string) {
	v.t.Helper()
	request, stream := v.nextFetch()
	equal(v.t, "the job whose guest is fetched", request.Job, theJob)
	v.answer(stream, wire.Receipt{Send: true}, content)
}

func (v *visit) serveChunk(content string) {
	v.t.Helper()
	_, stream := v.nextFetch()
	v.answer(stream, wire.Receipt{Send: true, Size: len(content)}, content)
}
