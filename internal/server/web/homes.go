package web

import (
	"context"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/javelin/javelin/bns"
	"github.com/javelin/javelin/internal/protocol/plain"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/researcher/campaign"
)

const (
	// readWithin bounds a reading of what a named job has kept.
	readWithin = 30 * time.Second
	// A reading stays fresh for restFactor times as long as it took, so that an open page takes little of a broker's time.
	restFactor = 10
	// endedFreshFor is for the reading of a job that has ended, which seldom changes.
	endedFreshFor = 10 * time.Minute
	// cachedJobs bounds the jobs whose content is in memory.
	cachedJobs = 8
)

// failure is that of a piece or, with no piece, of its job. Its JSON is public.
type failure struct {
	wire.PieceError
	// Index is that of a named job's item.
	Index  *int   `json:"index,omitempty"`
	Stderr string `json:"stderr,omitempty"`
}

// printed is something that a piece printed. Its JSON is public.
type printed struct {
	wire.HostText
	// Among has the first and the last of the items of which one printed it, if that is known.
	Among []int `json:"among,omitempty"`
}

// content is what a job's page shows beyond its status and its timeline. It never changes.
type content struct {
	items     []campaign.Item
	unlisted  int
	failures  []failure
	text      []printed
	isTextCut bool
}

// homes asks the homes of jobs about them.
type homes struct {
	life  context.Context
	names *bns.Client

	mu       sync.Mutex
	readings *lru.LRU[string, *reading]
}

// reading is the latest of one job. Its lock makes all who ask at once share it.
type reading struct {
	mu      sync.Mutex
	content *content
	err     error
	of      phase
	staleAt time.Time
}

// phase changes when a job ends, goes on again, or is no longer kept.
type phase struct {
	endedAt int64
	isKept  bool
}

func newHomes(life context.Context, names *bns.Client) *homes {
	readings, _ := lru.NewLRU[string, *reading](cachedJobs, nil) // only a size below one fails
	return &homes{life: life, names: names, readings: readings}
}

func (h *homes) ask(ctx context.Context, job wire.JobStatus, hello *wire.Hello) (wire.Welcome, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*answerWithin)
	defer cancel()
	conn, welcome, err := h.names.Greet(ctx, job.Broker, hello)
	if err != nil {
		return welcome, err
	}
	_ = conn.Close()
	return welcome, nil
}

func (h *homes) readingOf(id string) *reading {
	h.mu.Lock()
	defer h.mu.Unlock()
	r, isCached := h.readings.Get(id)
	if !isCached {
		r = &reading{}
		h.readings.Add(id, r)
	}
	return r
}

func (h *homes) content(job wire.JobStatus) (*content, error) {
	r := h.readingOf(job.ID)
	r.mu.Lock()
	defer r.mu.Unlock()
	began, of := time.Now(), phase{job.EndedAt, job.Kept}
	if r.of == of && began.Before(r.staleAt) {
		return r.content, r.err
	}
	read := h.readDetail
	if job.Kept {
		read = h.readKept
	}
	r.content, r.err = read(job)
	r.of = of
	rest := freshFor
	switch {
	case r.err != nil:
	case job.Ended():
		rest = endedFreshFor
	default:
		rest = max(rest, restFactor*time.Since(began))
	}
	r.staleAt = time.Now().Add(rest)
	return r.content, r.err
}

// readDetail makes do with the job's status if its home has no more, as one of release 1 hasn't.
func (h *homes) readDetail(job wire.JobStatus) (*content, error) {
	welcome, err := h.ask(h.life, job, &wire.Hello{Detail: wire.JobID(job.ID)})
	if err != nil && !wire.RefusedFor(err, "role") {
		return nil, err
	}
	detail := welcome.Detail
	if detail == nil {
		detail = &wire.JobDetail{TextCut: true}
	}
	if len(detail.Failures) == 0 {
		detail.Failures = job.Errors
	}
	c := &content{isTextCut: detail.TextCut}
	for _, f := range detail.Failures {
		c.failures = append(c.failures, failure{PieceError: f})
	}
	for _, text := range detail.Text {
		c.text = append(c.text, printed{HostText: wire.HostText{Host: text.Host, Text: plain.Text(text.Text)}})
	}
	return c, nil
}

func (h *homes) readKept(job wire.JobStatus) (*content, error) {
	ctx, cancel := context.WithTimeout(h.life, readWithin)
	defer cancel()
	kept := campaign.Campaign{Names: h.names, Jobs: []wire.JobStatus{job}}
	overview, err := kept.Overview(ctx, wire.JobID(job.ID))
	if err != nil {
		return nil, err
	}
	c := &content{items: overview.Items, unlisted: overview.Unlisted, isTextCut: overview.TextCut}
	for _, f := range overview.Failures {
		shown := failure{PieceError: wire.PieceError{Piece: f.Piece, Host: f.Host, Cause: f.Cause}, Stderr: f.Stderr}
		if job.Items > 0 && f.Index != campaign.NoIndex {
			shown.Index = &f.Index
		}
		c.failures = append(c.failures, shown)
	}
	for _, text := range overview.Texts {
		shown := printed{HostText: wire.HostText{Host: text.Host, Text: plain.Text(text.Text)}}
		if text.First != campaign.NoIndex {
			shown.Among = []int{text.First, text.Last}
		}
		c.text = append(c.text, shown)
	}
	return c, nil
}
