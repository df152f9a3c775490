package web

import (
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/researcher/campaign"
	"github.com/javelin/javelin/internal/storage/history"
)

func (d *dashboard) serveJobs(w http.ResponseWriter, s selection) {
	jobs, total := pick(d.latest().jobs, s, jobMatches)
	reply(w, http.StatusOK, struct {
		Total int              `json:"total"`
		Jobs  []wire.JobStatus `json:"jobs"`
	}{total, jobs})
}

// jobRequest is a request about one job that the network knows.
type jobRequest struct {
	*http.Request
	selection
	job wire.JobStatus
	// silence, unless nil, is why the job's home didn't answer a moment ago. Then nobody need wait for it again.
	silence error
}

// aboutJob finds the job in the path's {id}.
func (d *dashboard) aboutJob(serve func(http.ResponseWriter, jobRequest)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		s, ok := readSelection(w, r)
		if !ok {
			return
		}
		latest, id := d.latest(), r.PathValue("id")
		i := slices.IndexFunc(latest.jobs, func(j wire.JobStatus) bool { return j.ID == id })
		switch {
		case i >= 0:
			serve(w, jobRequest{r, s, latest.jobs[i], latest.silenceOf(latest.jobs[i].Broker)})
		case latest.network.Error != "" || slices.ContainsFunc(latest.network.Brokers, isUnheard):
			fail(w, http.StatusBadGateway, "no broker that answers has that job; try again when all are back")
		default:
			fail(w, http.StatusNotFound, fmt.Sprintf("there is no job with that id; a broker remembers its last %d jobs, "+
				"and %d of one program and name", history.MaxJobs, history.MaxInSeries))
		}
	}
}

func (s *snapshot) silenceOf(broker string) error {
	for _, b := range s.network.Brokers {
		if b.Name == broker && b.Error != "" {
			return errors.New(b.Error)
		}
	}
	return nil
}

// isUnheard is true of a broker whose jobs aren't known at all.
func isUnheard(b wire.BrokerStatus) bool { return b.Error != "" && b.SeenAt == 0 }

func failAtHome(w http.ResponseWriter, err error) {
	fail(w, http.StatusBadGateway, "the job's broker doesn't answer: "+err.Error())
}

func (d *dashboard) serveJob(w http.ResponseWriter, r jobRequest) { reply(w, http.StatusOK, r.job) }

func (d *dashboard) serveTimeline(w http.ResponseWriter, r jobRequest) {
	if r.silence != nil {
		failAtHome(w, r.silence)
		return
	}
	query := &wire.TimelineQuery{Job: wire.JobID(r.job.ID), First: r.offset, Most: r.limit}
	welcome, err := d.homes.ask(r.Context(), r.job, &wire.Hello{Timeline: query})
	switch {
	case err != nil:
		failAtHome(w, err)
	case welcome.Timeline == nil:
		fail(w, http.StatusNotFound, "the job's broker no longer has its timeline")
	default:
		reply(w, http.StatusOK, welcome.Timeline)
	}
}

// withContent reads what the job's home has of it.
func (d *dashboard) withContent(serve func(http.ResponseWriter, selection, *content)) http.HandlerFunc {
	return d.aboutJob(func(w http.ResponseWriter, r jobRequest) {
		if r.silence != nil {
			failAtHome(w, r.silence)
			return
		}
		c, err := d.homes.content(r.job)
		if err != nil {
			failAtHome(w, err)
			return
		}
		serve(w, r.selection, c)
	})
}

func serveTasks(w http.ResponseWriter, s selection, c *content) {
	items, total := pick(c.items, s, itemMatches)
	reply(w, http.StatusOK, struct {
		Total    int             `json:"total"`
		Unlisted int             `json:"unlisted,omitempty"`
		Tasks    []campaign.Item `json:"tasks"`
	}{total, c.unlisted, items})
}

func serveFailures(w http.ResponseWriter, s selection, c *content) {
	failures, total := pick(c.failures, s, failureMatches)
	reply(w, http.StatusOK, struct {
		Total    int       `json:"total"`
		Failures []failure `json:"failures"`
	}{total, failures})
}

func serveLogs(w http.ResponseWriter, _ selection, c *content) {
	reply(w, http.StatusOK, struct {
		Cut  bool      `json:"cut,omitempty"`
		Logs []printed `json:"logs"`
	}{c.isTextCut, append([]printed{}, c.text...)})
}
