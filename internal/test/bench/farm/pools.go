package main

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/javelin/javelin/client"
	"github.com/javelin/javelin/internal/test/bench"
)

// Number is an item that differs from all others, as a campaign's do.
type Number struct{ N int }

// Do returns eight bytes, as MPI's tasks do.
func (n Number) Do(context.Context) (uint64, error) { return uint64(n.N) | 1<<63, nil }

func (n Number) check(result uint64, err error) error {
	if err == nil && result != uint64(n.N)|1<<63 {
		return fmt.Errorf("item %d came back as %x", n.N, result)
	}
	return err
}

// timePool runs n items through a pool, from its opening to its closing. It submits one for each that finishes.
func (f *farm) timePool(n int) (seconds float64, err error) {
	const ahead = 100_000
	began := time.Now()
	pool, err := client.NewPool[Number](f.ctx, f.client)
	if err != nil {
		return 0, err
	}
	defer pool.Close()
	submitted, finished := 0, 0
	for ; submitted < min(n, ahead); submitted++ {
		pool.Submit(Number{submitted})
	}
	for future := range pool.Completed(f.ctx) {
		if err := future.Item().check(future.Wait(f.ctx)); err != nil {
			return 0, err
		}
		finished++
		if submitted < n {
			pool.Submit(Number{submitted})
			submitted++
		}
	}
	if err := pool.Close(); err != nil || finished != n {
		return 0, fmt.Errorf("%d of %d items finished: %w", finished, n, err)
	}
	return time.Since(began).Seconds(), nil
}

// timeStream leaves a stream with no end after n results.
func (f *farm) timeStream(n int) (seconds float64, err error) {
	endless := func(yield func(Number) bool) {
		for next := 0; yield(Number{next}); {
			next++
		}
	}
	began := time.Now()
	for done, err := range client.Stream(f.ctx, f.client, endless) {
		if err := done.Item.check(done.Result, err); err != nil {
			return 0, err
		}
		n--
		if n == 0 {
			break
		}
	}
	return time.Since(began).Seconds(), nil
}

// timeTrips returns the median time for one item in an open pool.
func (f *farm) timeTrips(n int) (seconds float64, err error) {
	pool, err := client.NewPool[Number](f.ctx, f.client)
	if err != nil {
		return 0, err
	}
	defer pool.Close()
	seconds = bench.Median(n, func() float64 {
		n--
		item, began := Number{n}, time.Now()
		err = cmp.Or(err, item.check(pool.Submit(item).Wait(f.ctx)))
		return time.Since(began).Seconds()
	})
	return seconds, cmp.Or(err, pool.Close())
}
