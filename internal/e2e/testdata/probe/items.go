package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/javelin/javelin/client"
)

// The mode "items" does as a campaign does. Its items are the program's arguments, which unlike flags may change.

var (
	call    = flag.String("call", "map", "map, stream, pool, endless or urgent")
	version = flag.String("version", "", "client.Version")
	ignore  = flag.String("ignore", "", "a flag for client.IgnoreFlags")
	tries   = flag.Int("tries", 3, "client.Tries")
	cores   = flag.Int("cores", 1, "client.Cores")
	leave   = flag.Int("leave", 0, "leave the stream's loop with an error after so many results")
	suffix  = flag.String("suffix", "", "ends each result")
	_       = flag.String("out", "", "read by no piece")
)

var errCorrupt = errors.New("corrupt input")

// Word is an item that does what the part before any digit or colon says.
type Word struct{ Text string }

// Answer is flat, so that it fits a table.
type Answer struct {
	Upper  string
	Length int
}

func (w Word) Do(ctx context.Context) (Answer, error) {
	fmt.Println("computing", w.Text)
	answer := Answer{Upper: strings.ToUpper(w.Text) + *suffix, Length: len(w.Text)}
	switch strings.TrimRight(w.Text, "0123456789") {
	case "corrupt":
		return Answer{}, fmt.Errorf("reading %s: %w", w.Text, errCorrupt)
	case "crash":
		os.Exit(3)
	case "hang":
		time.Sleep(time.Hour)
	case "nap":
		time.Sleep(20 * time.Millisecond)
	case "best":
		<-ctx.Done()
	case "giveup":
		<-ctx.Done()
		return Answer{}, ctx.Err()
	case "threads":
		answer.Length = runtime.GOMAXPROCS(0)
	case "spin":
		spinOnEachCore(500 * time.Millisecond)
	}
	return answer, nil
}

func spinOnEachCore(length time.Duration) {
	var spinners sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		spinners.Go(func() {
			for began := time.Now(); time.Since(began) < length; {
				continue // the time that this takes is the point
			}
		})
	}
	spinners.Wait()
}

func itemOptions() []client.Option {
	ignored := []string{"call", "version", "ignore", "leave"}
	opts := append(options(), client.Tries(*tries), client.Cores(*cores))
	if *version != "" {
		opts = append(opts, client.Version(*version))
	}
	return append(opts, client.IgnoreFlags(append(ignored, strings.Fields(*ignore)...)...))
}

// items prints the items' answers on one line, in the order of submitting. A failed one is "-".
func items(ctx context.Context, c *client.Client) (err error) {
	var words []Word
	for _, text := range flag.Args() {
		words = append(words, Word{text})
	}
	answers := make([]Answer, len(words))
	switch *call {
	case "map":
		answers, err = client.Map(ctx, c, words, itemOptions()...)
	case "stream":
		err = streamWords(ctx, c, words, answers)
	case "pool":
		err = poolWords(ctx, c, words, answers)
	case "endless":
		return streamWithoutEnd(ctx, c)
	case "urgent":
		return cancelAndHurry(ctx, c)
	}
	var shown []string
	for _, answer := range answers {
		shown = append(shown, map[bool]string{true: "-", false: fmt.Sprint(answer.Upper, answer.Length)}[answer == Answer{}])
	}
	fmt.Println(strings.Join(shown, " "))
	if errors.Is(err, errCorrupt) {
		fmt.Fprintln(os.Stderr, "the error is the sentinel")
	}
	return err
}

func streamWords(ctx context.Context, c *client.Client, words []Word, answers []Answer) (failures error) {
	taken := 0
	for done, err := range client.Stream(ctx, c, slices.Values(words), itemOptions()...) {
		failures = errors.Join(failures, err)
		if err == nil {
			answers[done.Index] = done.Result
		}
		taken++
		if taken == *leave {
			return errors.New("the loop is left")
		}
	}
	return failures
}

func poolWords(ctx context.Context, c *client.Client, words []Word, answers []Answer) (failures error) {
	pool, err := client.NewPool[Word](ctx, c, itemOptions()...)
	if err != nil {
		return err
	}
	for _, word := range words {
		pool.Submit(word)
	}
	for future := range pool.Completed(ctx) {
		answers[future.Index()], err = future.Wait(ctx)
		failures = errors.Join(failures, err)
	}
	return errors.Join(failures, pool.Close())
}

// Count is an item that prints nothing.
type Count int

func (n Count) Do(context.Context) (int, error) { return int(n), nil }

// streamWithoutEnd cancels its context after -n results, and says whether the iterator was stopped too.
func streamWithoutEnd(ctx context.Context, c *client.Client) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stopped := make(chan struct{})
	endless := func(yield func(Count) bool) {
		defer close(stopped)
		for next := Count(0); yield(next); {
			next++
		}
	}
	taken := 0
	for done, err := range client.Stream(ctx, c, endless) {
		if err != nil {
			<-stopped
			fmt.Println(err)
			return nil
		}
		if done.Result != done.Index {
			return fmt.Errorf("got %+v", done)
		}
		taken++
		if taken == *n {
			cancel()
		}
	}
	return errors.New("the stream ended with no error")
}

// cancelAndHurry is for one slot. It holds the slot up while it queues items, and prints the order in which they finish.
func cancelAndHurry(ctx context.Context, c *client.Client) error {
	pool, err := client.NewPool[Word](ctx, c, itemOptions()...)
	if err != nil {
		return err
	}
	blocker := pool.Submit(Word{"hang"})
	_, _ = fmt.Scanln()
	pool.Submit(Word{"low"}, -1)
	pool.Submit(Word{"usual"})
	pool.Submit(Word{"unwanted"}, 9).Cancel()
	pool.Submit(Word{"high"}, 2)
	blocker.Cancel()
	for future := range pool.Completed(ctx) {
		fmt.Println(future.Item().Text)
	}
	_, err = blocker.Wait(ctx)
	fmt.Println(err)
	return pool.Close()
}
