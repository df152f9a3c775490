package broker_test

import (
	"bytes"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/javelin/javelin/bns"
	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/spec"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/transport/fetch"
	"github.com/javelin/javelin/internal/transport/identity"
	"github.com/javelin/javelin/internal/transport/link"
)

const theJob wire.JobID = "job"

const platform = "wasip1/wasm"

var program = []byte("the guest's bytes")

// next reads from a stream until a message is of the wanted kind.
func next[T any](t *testing.T, stream *link.Stream, isWanted func(T) bool) T {
	t.Helper()
	timeout := time.AfterFunc(time.Minute, func() { _ = stream.Close() })
	defer timeout.Stop()
	for {
		msg, err := frame.Read[T](stream, limit.Frame)
		check(t, err)
		if isWanted(msg) {
			return msg
		}
	}
}

func openStream[T any](t *testing.T, session *link.Session, first *T) *link.Stream {
	t.Helper()
	stream, err := session.Open()
	check(t, err)
	check(t, frame.Write(stream, first))
	return stream
}

func anyReceipt(wire.Receipt) bool { return true }

// client is one connection of a client program.
type client struct {
	t       *testing.T
	session *link.Session
	chunks  *fetch.Chunks
	stream  *link.Stream
}

// connectClient sends the program's guest too.
func (r *rig) connectClient(member *bns.Client, run string) *client {
	t := r.t
	session := r.join(member, &wire.Hello{Client: &wire.ClientHello{Run: run}})
	hash := hashOf(program)
	guest := wire.Guest{Platform: platform, Hash: hash, Size: int64(len(program)), Signature: member.Member.SignGuest(hash)}
	upload := openStream(t, session, &wire.Request{Upload: &guest})
	defer upload.Close()
	if next(t, upload, anyReceipt).Send {
		_, err := upload.Write(program)
		check(t, err)
		next(t, upload, anyReceipt)
	}
	return &client{t: t, session: session, chunks: fetch.NewChunks(session)}
}

// open returns the broker's first answer.
func (c *client) open(open wire.Open) wire.ToClient {
	open.ID = theJob
	open.Spec.Job.Mode = spec.Each
	c.stream = openStream(c.t, c.session, &wire.Request{Open: &open})
	return next(c.t, c.stream, func(msg wire.ToClient) bool { return msg.Opened != nil || msg.Refusal != nil })
}

func (c *client) start(roots int) *wire.Opened {
	opened := c.open(wire.Open{}).Opened
	feed := &wire.Feed{Seq: 1, Last: true}
	for i := range roots {
		feed.Roots = append(feed.Roots, fmt.Append(nil, i))
	}
	c.send(wire.FromClient{Feed: feed})
	return opened
}

func (c *client) send(msg wire.FromClient) {
	check(c.t, frame.Write(c.stream, &msg))
	synctest.Wait()
}

func (c *client) nextResults() wire.ToClient {
	c.t.Helper()
	return next(c.t, c.stream, func(msg wire.ToClient) bool { return msg.Delivery != nil && msg.Delivery.Seq != 0 })
}

func (c *client) hangUp() {
	_ = c.session.Close(nil)
	synctest.Wait()
}

func chunkOf(filler byte) []byte { return bytes.Repeat([]byte{filler}, chunkSize) }

func put(t *testing.T, chunks *fetch.Chunks, job wire.JobID, data []byte) error {
	return chunks.Put(t.Context(), wire.Chunk{Job: job, Hash: hashOf(data), Put: len(data)}, func() ([]byte, error) { return data, nil })
}

// host is one connection of a host with one slot.
type host struct {
	t       *testing.T
	session *link.Session
	control *link.Stream
	mint    lease.Mint
	// These count the grants that it has had, and the updates that it has sent.
	grants, updates uint64
}

func hostHello() *wire.Hello { return &wire.Hello{Host: &wire.HostHello{Slots: 1, Class: platform}} }

// connectHost returns once the host has been given the job.
func (r *rig) connectHost() *host {
	h := &host{t: r.t, session: r.join(r.enrol(identity.Host), hostHello())}
	h.mint.Origin = uint64(time.Now().UnixNano())
	h.control = openStream(r.t, h.session, &wire.FromHost{})
	next(r.t, h.control, func(msg wire.ToHost) bool { return msg.Start != nil })
	return h
}

func (h *host) report(report lease.Report) {
	check(h.t, frame.Write(h.control, &wire.FromHost{Job: theJob, Report: &report}))
	synctest.Wait()
}

func (h *host) takePiece() *lease.Node {
	h.t.Helper()
	h.report(lease.Report{Status: &lease.Status{Want: 1, Got: h.grants}})
	granted := next(h.t, h.control, func(msg wire.ToHost) bool { return msg.Order != nil && msg.Order.Grant != nil })
	h.grants++
	return granted.Order.Grant
}

func (h *host) finishLeaf(output string) {
	h.t.Helper()
	update := &lease.Update{
		ID:    h.takePiece().ID,
		Tree:  []lease.Node{{ID: h.mint.Next(), State: lease.Done}},
		Yield: lease.Yield{Leaves: 1, Outputs: []byte(output)},
	}
	h.updates++
	h.report(lease.Report{Seq: h.updates, Update: update, Status: &lease.Status{Got: h.grants}})
}
