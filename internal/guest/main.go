package guest

import (
	"bufio"
	"bytes"
	"context"
	"flag"
	"os"
	"runtime"
	"time"

	wireframe "github.com/javelin/javelin/internal/frame"
	"github.com/javelin/javelin/internal/limit"
)

// Main serves the host that started this process, and exits.
func Main() {
	runtime.GOMAXPROCS(1)
	link, alarm := openLink()
	in := bufio.NewReaderSize(link, 64<<10)
	var out bytes.Buffer
	start := time.Now()
	Serve(Host{
		Context: context.Background(),
		Flags:   flag.CommandLine,
		Alarm:   alarm,
		Now:     func() time.Duration { return time.Since(start) },
		Exchange: func(c *Call) (Reply, bool) {
			if out.Reset(); out.Cap() > limit.Value {
				out = bytes.Buffer{}
			}
			if wireframe.Append(&out, c) != nil {
				return Reply{}, false
			}
			if _, err := link.Write(out.Bytes()); err != nil {
				return Reply{}, false
			}
			reply, err := wireframe.Read[Reply](in, limit.Frame)
			return reply, err == nil
		},
	})
	os.Exit(0)
}
