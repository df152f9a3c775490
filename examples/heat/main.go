//go:build !javelin_guest

// Heat finds the steady temperature of a plate, and draws it. It shows ranks in
// step: halo exchange, an Allreduce for convergence, and checkpoints.
package main

import (
	"context"
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"hash/fnv"
	"image"
	"image/color"
	"image/png"
	"math"
	"os"

	"github.com/javelin/javelin/client"
	"github.com/javelin/javelin/work"
)

var (
	ranks     = flag.Int("ranks", 4, "the number of ranks, each with a strip of the plate")
	size      = flag.Int("size", 200, "the plate's side in cells")
	tolerance = flag.Float64("tolerance", 2e-5, "stop when no cell changes by more in a sweep")
	sweeps    = flag.Int("sweeps", 100_000, "stop after this many sweeps anyway")
	output    = flag.String("o", "heat.png", "the `file` to write")
)

// glow goes from black through red and yellow to white.
func glow(temperature float64) color.RGBA {
	channel := func(from float64) uint8 { return uint8(255 * max(min(3*math.Sqrt(temperature)-from, 1), 0)) }
	return color.RGBA{channel(0), channel(1), channel(2), 255}
}

func run(ctx context.Context, c *client.Client) error {
	// A strip must fit in one checkpoint's call.
	if *size > 4096 || *ranks < 1 || *ranks > *size || *sweeps < 1 || *size*(*size / *ranks + 1) > 1_500_000 {
		return errors.New("-size must be at most 4096, -ranks 1 to -size with at most 1.5 million cells for each, and -sweeps at least 1")
	}
	// Opened first, so that a bad name doesn't cost a run; emptied last, so that a failure loses nothing.
	file, err := os.OpenFile(*output, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	defer file.Close()
	strips, err := client.Ranks(ctx, c, Plate{*size, *sweeps, *tolerance}, *ranks)
	if err != nil {
		return err
	}

	picture := image.NewRGBA(image.Rect(0, 0, *size, *size))
	bits := fnv.New64a()
	y := 0
	for _, strip := range strips {
		for _, row := range strip.Rows {
			for x, temperature := range row {
				picture.SetRGBA(x, y, glow(temperature))
			}
			_ = binary.Write(bits, binary.LittleEndian, row) // a hash takes anything
			y++
		}
	}
	fmt.Printf("%s: %d sweeps, last change %.3g, checksum %x\n", *output, strips[0].Sweeps, strips[0].Change, bits.Sum(nil))
	_ = file.Truncate(0) // fails harmlessly on a pipe or a device
	return errors.Join(png.Encode(file, picture), file.Close())
}

func main() {
	work.Register[Plate]()
	client.Main(run)
}
