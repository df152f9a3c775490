package host

import (
	"context"
	"reflect"
	"time"

	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/schedule"
	"github.com/javelin/javelin/internal/storage/chunk"
	"github.com/javelin/javelin/internal/storage/guestcache"
	"github.com/javelin/javelin/internal/transport/fetch"
	"github.com/javelin/javelin/internal/transport/identity"
)

// jobFiles is what a job holds of the host's caches.
type jobFiles struct {
	recent chunk.Recent // has a lock of its own

	// The host's lock guards these.
	guest       *guestcache.Pin    // nil until it is fetched
	cancelFetch context.CancelFunc // nil unless it is being fetched
	ballast     []byte             // nil unless it has ranks here
}

func (h *Host) openJob(job *schedule.Job) {
	h.jobs[job] = &jobFiles{recent: chunk.Recent{Most: 2 + 2*h.config.Slots + 2*readAhead}}
	h.config.Log.Debug("job started", "job", job.ID)
}

func (h *Host) closeJob(job *schedule.Job) {
	files := h.jobs[job]
	delete(h.jobs, job)
	h.forgetPeers(job.ID)
	if files.cancelFetch != nil {
		files.cancelFetch()
	}
	if files.guest != nil {
		files.guest.Release()
	}
}

// fetchGuest gets a job's guest in the background, from the cache or else the broker.
func (h *Host) fetchGuest(job *schedule.Job) {
	session := h.uplink.session
	ctx, cancel := context.WithCancel(session.Context())
	files := h.jobs[job]
	files.cancelFetch = cancel
	h.workers.Go(func() {
		defer cancel()
		pin, err := fetch.Guest(ctx, session, h.names.Member, h.guests, job.ID, job.Guest)
		h.update(func(time.Duration) {
			files.cancelFetch = nil
			_, jobGoesOn := h.jobs[job]
			switch {
			case err == nil && jobGoesOn:
				files.guest = pin
				h.scheduler.Fetched(job)
			case err == nil:
				pin.Release()
			case ctx.Err() != nil:
				h.scheduler.FetchInterrupted(job)
			default:
				h.scheduler.FetchFailed(job, err)
			}
		})
	})
}

// signedGuest is a guest whose signature has been checked.
type signedGuest struct {
	guest  wire.Guest
	signer identity.Peer
}

// checkSignature remembers the latest guest that has passed, since one program often runs many short jobs.
// The scheduler calls it, and so under the lock.
func (h *Host) checkSignature(guest wire.Guest) (schedule.Signer, error) {
	if h.lastSigned != nil && reflect.DeepEqual(h.lastSigned.guest, guest) {
		return h.lastSigned.signer, nil
	}
	signer, err := h.names.Member.CheckGuest(guest.Hash, guest.Signature)
	if err != nil {
		return nil, err
	}
	h.lastSigned = &signedGuest{guest: guest, signer: signer}
	return signer, nil
}
