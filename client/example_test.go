//go:build !javelin_guest

package client_test

import (
	"context"
	"fmt"

	"github.com/javelin/javelin/client"
	"github.com/javelin/javelin/work"
)

// Square is a task.
type Square int

func (s Square) Do(context.Context) (int, error) { return int(s * s), nil }

// This is the main function of a program, which prints [1 4 9].
// A test binary can't be a client: see package worktest.
func Example() {
	work.Register[Square]()
	client.Main(func(ctx context.Context, c *client.Client) error {
		squares, err := client.Map(ctx, c, []Square{1, 2, 3})
		fmt.Println(squares)
		return err
	})
}
