package autostart

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
)

// A log of more than maxLog bytes is set aside at the next start.
const maxLog = 1 << 20

func logPath(dir string) string { return filepath.Join(dir, "agent.log") }

// Serve runs the agent in dir for the service manager, until either of them ends it.
func Serve(ctx context.Context, dir string, agent func(context.Context) error) error {
	return answer(ctx, func(ctx context.Context) error {
		if runtime.GOOS != "linux" { // which has the journal
			log, err := openLog(dir)
			if err != nil {
				return err
			}
			os.Stderr = log // never closed: main prints the last error to it
		}
		if err := restoreProxy(dir); err != nil {
			return err
		}
		return agent(ctx)
	})
}

func openLog(dir string) (*os.File, error) {
	path := logPath(dir)
	var aside error
	if info, err := os.Stat(path); err == nil && info.Size() > maxLog {
		aside = os.Rename(path, path+".old")
	}
	log, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, fmt.Errorf("%w; run `javelin host install` again", errors.Join(aside, err))
	}
	return log, nil
}
