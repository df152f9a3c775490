package embedded

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/javelin/javelin/bns"
	"github.com/javelin/javelin/internal/researcher/clientdir"
	"github.com/javelin/javelin/internal/storage/journal"
	"github.com/javelin/javelin/internal/ui/metrics"
)

// Look calls see with an operator's way into the embedded network of a name. If no program is running that
// network, its server is started for the time of the call, with no host.
func Look(ctx context.Context, job clientdir.LocalJob, see func(names *bns.Client, programRuns bool) error) (err error) {
	n := &Network{}
	defer func() { err = errors.Join(err, n.Close()) }()
	programRuns := n.lock(job.Dir) != nil
	if !programRuns {
		// The journal's date says when the job last ran, and so when it expires.
		n.undo = append(n.undo, func() error {
			return os.Chtimes(filepath.Join(job.Dir, journal.DatabaseName), time.Time{}, job.Used)
		})
		if err := n.startServer(context.WithoutCancel(ctx), job.Dir, false, metrics.New()); err != nil {
			return fmt.Errorf("opening the job %q: %w", job.Name, err)
		}
	}
	names, err := bns.Operator(job.Dir)
	if err != nil {
		return err
	}
	return see(names, programRuns)
}
