package host

import (
	"context"
	"net"
	"sync"
	"time"

	"github.com/javelin/javelin/internal/protocol/mail"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/schedule"
	"github.com/javelin/javelin/internal/schedule/route"
	"github.com/javelin/javelin/internal/transport/peer"
)

// smallPacket is the largest that a slot's goroutine writes to a link itself. It can read the next while a larger one leaves.
const smallPacket = 128 << 10

// rankLinks are the direct links that carry ranks' messages, of all jobs.
type rankLinks struct {
	open   map[route.Link]*rankLink
	latest route.Link
}

type rankLink struct {
	conn   net.Conn
	frames *spool[mail.Frame]
	buffer []byte // of the goroutine that is writing
}

// direct carries out what a job's router has decided.
func (h *Host) direct(d *schedule.Direct) {
	if d.HasNewCards {
		h.peers.Introduce(d.Job.ID, peer.Ranks, d.Cards)
	}
	for _, id := range d.Dial {
		ctx, job := h.working, d.Job
		h.workers.Go(func() { h.dialRanks(ctx, job, id) })
	}
	for _, sending := range d.Frames {
		l := h.rankLinks.open[sending.Link]
		l.frames.put(sending.Frame)
		needs := toSlotsAndLinks
		if len(sending.Frame.Packet.Body) > smallPacket {
			needs = toAll
		}
		h.filled = append(h.filled, filledOutlet{l.frames, needs})
	}
	for _, number := range d.HangUp {
		_ = h.rankLinks.open[number].conn.Close() // it doesn't wait, and can't fail
	}
}

func (h *Host) dialRanks(ctx context.Context, job *schedule.Job, id string) {
	conn, err := h.peers.Dial(ctx, job.ID, peer.Ranks, id)
	if err != nil {
		h.config.Log.Debug("no direct link for ranks", "job", job.ID, "to", id, "cause", err)
		h.update(func(now time.Duration) { job.Router().DialFailed(now, id) })
		return
	}
	h.serveRanks(ctx, job, id, conn, true)
}

func (h *Host) acceptRanks(ctx context.Context, jobID wire.JobID, id string, conn net.Conn) {
	var shared *schedule.Job
	h.mu.Lock()
	for job := range h.jobs {
		if job.ID == jobID {
			shared = job
		}
	}
	h.mu.Unlock()
	if shared != nil {
		h.serveRanks(ctx, shared, id, conn, false)
	}
}

// serveRanks passes on what a link brings, until it ends.
func (h *Host) serveRanks(ctx context.Context, job *schedule.Job, id string, conn net.Conn, dialed bool) {
	l := &rankLink{conn: conn}
	l.frames = newSpool(l.write)
	var writer sync.WaitGroup
	defer writer.Wait()
	ctx, end := context.WithCancel(ctx)
	defer end()
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	writer.Go(func() { l.frames.run(ctx) })

	var number route.Link
	h.update(func(now time.Duration) {
		number = h.rankLinks.add(l)
		callerIsLower := dialed == (h.peers.ID() < id)
		job.Router().Linked(now, id, number, dialed, callerIsLower)
	})
	for {
		f, err := mail.ReadFrame(conn)
		if err != nil {
			break
		}
		// A reader that waited for a link could wait for a host that waits for it.
		h.updateAndWrite(toSlots, func(now time.Duration) { h.scheduler.Frame(now, job, number, &f) })
	}
	h.update(func(now time.Duration) { job.Router().Unlinked(now, number) })
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.rankLinks.open, number)
}

func (all *rankLinks) add(l *rankLink) route.Link {
	if all.open == nil {
		all.open = map[route.Link]*rankLink{}
	}
	all.latest++
	all.open[all.latest] = l
	return all.latest
}

// write joins small frames. If it fails it closes the link, which its reader then reports.
func (l *rankLink) write(frames []mail.Frame) {
	for i := range frames {
		l.buffer = frames[i].AppendStart(l.buffer)
		body := frames[i].Packet.Body
		if len(body) <= smallPacket { // one write costs more than the copy
			l.buffer = append(l.buffer, body...)
			body = nil
		}
		if len(body) == 0 && i < len(frames)-1 && len(l.buffer) < smallPacket {
			continue
		}
		_, err := l.conn.Write(l.buffer)
		l.buffer = l.buffer[:0]
		if err == nil && len(body) > 0 {
			_, err = l.conn.Write(body)
		}
		if err != nil {
			_ = l.conn.Close()
			return
		}
	}
}
