package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"time"

	"github.com/javelin/javelin/client"
	"github.com/javelin/javelin/work/group"
)

// Stepper is the program of the modes "ranks" and "member". In each of -jobs steps all add up their ranks.
type Stepper struct{}

func (Stepper) Do(ctx context.Context) (sum int, err error) {
	world, err := group.World(ctx)
	if err != nil {
		return 0, err
	}
	if *act == "announce" {
		fmt.Fprintln(os.Stderr, "a rank began.")
	}
	var s struct{ Step, Sum int }
	_, err = group.Restore(world, &s)
	for err == nil && s.Step < *jobs {
		if world.Rank() == *at && s.Step == 1 {
			if _, err := perform(ctx, Span{}); err != nil {
				return 0, err
			}
		}
		values := append([]int{world.Rank()}, make([]int, *pad/8)...)
		if *act == "dice" {
			values[0] = rand.Int()
		}
		time.Sleep(*sleep)
		values, err = group.Allreduce(world, values, group.Sum)
		if err != nil {
			return 0, err
		}
		s.Step++
		s.Sum += values[0]
		if world.Rank() == 0 {
			fmt.Fprintf(os.Stderr, "step %d.\n", s.Step)
		}
		if s.Step%50 == 0 && *act != "dice" {
			err = group.Save(world, s)
		}
	}
	return s.Sum, err
}

// step prints the sum, once it has checked that each rank has the same.
func step(ctx context.Context, c *client.Client) error {
	own, opts := 0, options()
	if *mode == "member" {
		opts = append(opts, client.Member(func(ctx context.Context) (err error) {
			own, err = Stepper{}.Do(ctx)
			return err
		}))
	}
	sums, err := client.Ranks(ctx, c, Stepper{}, *n, opts...)
	if err != nil {
		return err
	}
	for _, sum := range sums[1:] {
		if sum != sums[0]+own {
			return errors.New("the ranks' sums differ")
		}
	}
	fmt.Println(sums[0] + own)
	return nil
}
