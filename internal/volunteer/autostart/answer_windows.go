package autostart

import (
	"context"
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/svc"

	"github.com/javelin/javelin/internal/protocol/plain"
)

// handler runs the agent for the service manager.
type handler struct {
	ctx   context.Context
	agent func(context.Context) error
}

func answer(ctx context.Context, agent func(context.Context) error) error {
	err := svc.Run(name, handler{ctx, agent})
	if errors.Is(err, windows.ERROR_FAILED_SERVICE_CONTROLLER_CONNECT) {
		return errors.New("only the service manager runs this command; run `javelin host`")
	}
	return err
}

// Execute returns once the agent has ended. The manager restarts it unless the code is zero.
func (h handler) Execute(_ []string, requests <-chan svc.ChangeRequest, status chan<- svc.Status) (ownCode bool, code uint32) {
	// Go makes SIGTERM of any user's logging off, which must not stop a service.
	ctx, stop := context.WithCancel(context.WithoutCancel(h.ctx))
	defer stop()
	ended := make(chan error, 1)
	go func() { ended <- h.agent(ctx) }()
	status <- svc.Status{State: svc.Running, Accepts: svc.AcceptStop | svc.AcceptShutdown}
	for {
		select {
		case err := <-ended:
			if err == nil {
				return false, 0
			}
			// The process may be gone as soon as this returns, before main could print it.
			fmt.Fprintln(os.Stderr, "javelin:", plain.Text(err.Error()))
			return true, 1
		case r := <-requests:
			if r.Cmd == svc.Stop || r.Cmd == svc.Shutdown {
				status <- svc.Status{State: svc.StopPending, WaitHint: uint32(stopWithin.Milliseconds())}
				stop()
			} else {
				status <- r.CurrentStatus
			}
		}
	}
}
