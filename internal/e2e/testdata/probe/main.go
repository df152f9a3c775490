// Probe is a client whose pieces misbehave on request. Its job is the leaves 0
// to n-1, and it prints their count once it has checked that each came once.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/javelin/javelin/client"
	"github.com/javelin/javelin/work"
)

var (
	mode   = flag.String("mode", "run", "run, each, map, or one of the special modes in main")
	n      = flag.Int("n", 8, "leaves")
	jobs   = flag.Int("jobs", 1, "jobs in turn")
	sleep  = flag.Duration("sleep", 0, "in each leaf")
	pad    = flag.Int("pad", 0, "bytes in each result")
	act    = flag.String("act", "", "what a piece does")
	arg    = flag.String("arg", "", "the act's argument")
	at     = flag.Int("at", -1, "the leaf that acts; all do by default")
	method = flag.String("in", "Do", "the method that acts")
	words  []string

	name    = flag.String("name", "", "client.Name")
	timeout = flag.Duration("timeout", 0, "client.LeafTimeout")
	memory  = flag.Int64("memory", 0, "client.Memory")
	one     = flag.Bool("one", false, "client.OnePlatform")
)

type Span struct {
	Lo, Hi int
	Load   []byte
}

type Result struct {
	Leaves, Sum int
	Note        string
	Pad         []byte
}

func (s Span) acts(in string, size int) bool {
	return *method == in && s.Hi-s.Lo == size && (*at < 0 || s.Lo == *at)
}

func (s Span) Split(ctx context.Context) ([]Span, error) {
	if *act == "endless" {
		kept = append(kept, make([]byte, number()))
		time.Sleep(time.Duration(number() / 2))
		return []Span{s}, nil
	}
	if s.acts("Split", 2) {
		if _, err := perform(ctx, s); err != nil {
			return nil, err
		}
	}
	if s.Hi-s.Lo == 1 {
		return nil, nil
	}
	mid := (s.Lo + s.Hi) / 2
	parts := []Span{{Lo: s.Lo, Hi: mid}, {Lo: mid, Hi: s.Hi}}
	if *act == "heavy" && s.acts("Split", 2) {
		parts[1].Load = make([]byte, 17<<20)
	}
	return parts, nil
}

func (s Span) Do(ctx context.Context) (r Result, err error) {
	if s.acts("Do", 1) {
		r, err = perform(ctx, s)
	}
	time.Sleep(*sleep)
	r.Leaves = 1
	r.Sum = s.Lo
	r.Pad = append(r.Pad, make([]byte, *pad)...)
	return r, err
}

func (s Span) Join(ctx context.Context, p []Result) (r Result, err error) {
	if s.acts("Join", 2) {
		_, err = perform(ctx, s)
	}
	return Result{Leaves: p[0].Leaves + p[1].Leaves, Sum: p[0].Sum + p[1].Sum, Note: p[0].Note + p[1].Note}, err
}

type Unregistered struct{}

func (Unregistered) Do(context.Context) (int, error) { return 0, nil }

type Secretive struct{ Shown, hidden int }

func (s Secretive) Do(context.Context) (int, error) { return s.hidden, nil }

func init() { fmt.Fprint(os.Stderr, map[bool]string{true: "a slot's init\n"}[len(os.Environ()) == 0]) }

func main() {
	flag.Func("word", "may be repeated", func(w string) error { words = append(words, w); return nil })
	work.Register[Span]()
	work.Register[Secretive]()
	work.Register[Sharer]()
	work.Register[Stepper]()
	work.Register[Rough]()
	work.Register[Word]()
	work.Register[Count]()
	work.Register[Script]()
	work.RegisterError(errCorrupt)
	client.Main(func(ctx context.Context, c *client.Client) (err error) {
		switch *mode {
		case "unconfined":
			r, err := perform(ctx, Span{})
			fmt.Println(r.Note)
			return err
		case "rough":
			var sum Near
			sum, err = client.Run(ctx, c, Rough(*n), client.Verify(client.Quorum(2)))
			fmt.Printf("%.2f\n", sum)
		case "share":
			err = share(ctx, c)
		case "ranks", "member":
			err = step(ctx, c)
		case "unregistered":
			_, err = client.Map(ctx, c, []Unregistered{{}})
		case "unexported":
			_, err = client.Map(ctx, c, []Secretive{{}})
		case "break":
			for _, err = range client.Each(ctx, c, Span{Hi: *n}) {
				break
			}
			fmt.Fprintln(os.Stderr, "left the loop")
			<-ctx.Done()
		case "items":
			err = items(ctx, c)
		case "scripts":
			err = scripts(ctx, c)
		case "quit":
			for range client.Each(ctx, c, Span{Hi: *n}) {
				return errors.New("the loop is left")
			}
		case "echo":
			for r := range client.Each(ctx, c, Span{Hi: *n}) {
				fmt.Println(r.Sum)
			}
		case "together", "nested":
			errs := make(chan error)
			for range *jobs {
				go func() { errs <- job(ctx, c) }()
			}
			for range *jobs {
				err = errors.Join(err, <-errs)
			}
		default:
			for i := 0; i < *jobs && err == nil; i++ {
				err = job(ctx, c)
			}
		}
		return err
	})
}

// nested runs a job inside an Each loop, once all the other loops have begun.
func nested(ctx context.Context, c *client.Client) (err error) {
	for _, err = range client.Each(ctx, c, Span{Hi: 1}) {
		loops.Add(1)
		for loops.Load() < int32(*jobs) {
			time.Sleep(time.Millisecond)
		}
		if err == nil {
			_, err = client.Run(ctx, c, Span{Hi: 2})
		}
	}
	return err
}

var loops atomic.Int32

func options() []client.Option {
	opts := []client.Option{client.LeafTimeout(*timeout), client.Memory(*memory)}
	if *name != "" {
		opts = append(opts, client.Name(*name))
	}
	if *one {
		opts = append(opts, client.OnePlatform())
	}
	return opts
}

func job(ctx context.Context, c *client.Client) error {
	if *mode == "nested" {
		return nested(ctx, c)
	}
	results, err := collect(ctx, c)
	var all Result
	for _, r := range results {
		all = Result{Leaves: all.Leaves + r.Leaves, Sum: all.Sum + r.Sum, Note: all.Note + r.Note}
	}
	if err == nil && all.Sum != *n*(*n-1)/2 {
		return fmt.Errorf("the wrong leaves came back: %+v", all)
	}
	fmt.Println(strings.TrimSpace(fmt.Sprint(all.Leaves, " ", all.Note)))
	return err
}

func collect(ctx context.Context, c *client.Client) (results []Result, err error) {
	switch *mode {
	case "each", "stall":
		seen := map[int]bool{}
		for r, failed := range client.Each(ctx, c, Span{Hi: *n}, options()...) {
			if *mode == "stall" && len(seen) == 0 {
				fmt.Fprintln(os.Stderr, "stalled")
				_, _ = fmt.Scanln()
			}
			err = errors.Join(err, failed)
			if failed == nil && seen[r.Sum] {
				return nil, fmt.Errorf("leaf %d came twice", r.Sum)
			} else if failed == nil {
				r.Pad = nil
				seen[r.Sum] = true
				results = append(results, r)
			}
		}
		return results, err
	case "map":
		items := make([]Span, *n)
		for i := range items {
			items[i] = Span{Lo: i, Hi: i + 1}
			if *act == "heavy" && (i == *at || *at < 0) {
				items[i].Load = make([]byte, number())
			}
		}
		results, err = client.Map(ctx, c, items, options()...)
		for i, r := range results {
			if r.Sum != i*r.Leaves {
				return nil, fmt.Errorf("result %d is out of place", i)
			}
		}
		return results, err
	}
	r, err := client.Run(ctx, c, Span{Hi: *n + len(os.Getenv("PROBE_MORE"))}, options()...)
	return []Result{r}, err
}
