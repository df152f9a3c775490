// Nqueens counts the ways to place n queens on an n×n board so that none attacks
// another. It shows Run: a search tree whose counts are joined by adding.
package main

import (
	"context"
	"flag"
	"fmt"

	"github.com/javelin/javelin/client"
	"github.com/javelin/javelin/work"
)

// leafRows is how many empty rows a leaf fills. Any number gives the same speed
// within wide limits, since a piece that isn't stolen costs about as much as a call.
const leafRows = 11

// Board has a queen in each of its first rows. The masks show, for the next row,
// the columns that they attack straight down and along each diagonal.
type Board struct {
	Size, Rows        int
	Down, Left, Right uint32
}

func (b Board) columns() uint32 { return 1<<b.Size - 1 }

// Split places the next queen in each way possible.
func (b Board) Split(context.Context) ([]Board, error) {
	if b.Size-b.Rows <= leafRows {
		return nil, nil
	}
	var parts []Board
	for free := b.columns() &^ (b.Down | b.Left | b.Right); free != 0; free &= free - 1 {
		queen := free & -free
		parts = append(parts, Board{b.Size, b.Rows + 1, b.Down | queen, (b.Left | queen) << 1, (b.Right | queen) >> 1})
	}
	return parts, nil
}

// Do counts the ways to finish the board.
func (b Board) Do(context.Context) (int64, error) {
	return count(b.columns(), b.Down, b.Left, b.Right), nil
}

// Join adds the parts' counts.
func (Board) Join(_ context.Context, parts []int64) (sum int64, err error) {
	for _, n := range parts {
		sum += n
	}
	return sum, nil
}

func count(columns, down, left, right uint32) (ways int64) {
	if down == columns {
		return 1
	}
	for free := columns &^ (down | left | right); free != 0; free &= free - 1 {
		queen := free & -free
		ways += count(columns, down|queen, (left|queen)<<1, (right|queen)>>1)
	}
	return ways
}

func main() {
	n := flag.Int("n", 13, "the size of the board")
	work.Register[Board]()
	client.Main(func(ctx context.Context, c *client.Client) error {
		if *n < 1 || *n > 27 {
			return fmt.Errorf("-n is %d; give 1 to 27", *n)
		}
		ways, err := client.Run(ctx, c, Board{Size: *n})
		if err == nil {
			fmt.Println(ways)
		}
		return err
	})
}
