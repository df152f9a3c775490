// Raytrace renders a scene and prints the picture's file name. It shows Each:
// tiles stream back as they are finished, in any order.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"image"
	"image/draw"
	"image/png"
	"os"

	"github.com/javelin/javelin/client"
	"github.com/javelin/javelin/work"
)

// Flags travel with the job, so pieces can read them.
var (
	width   = flag.Int("width", 960, "the picture's width in pixels")
	height  = flag.Int("height", 540, "the picture's height in pixels")
	samples = flag.Int("samples", 36, "rays for each pixel")
	output  = flag.String("o", "out.png", "the `file` to write")
)

// Tile is a part of the picture.
type Tile struct{ Area image.Rectangle }

// Split halves a large tile across its longer side.
func (t Tile) Split(context.Context) ([]Tile, error) {
	size, a, b := t.Area.Size(), t, t
	switch {
	case size.X*size.Y <= 32*32:
		return nil, nil
	case size.X > size.Y:
		a.Area.Max.X -= size.X / 2
		b.Area.Min.X = a.Area.Max.X
	default:
		a.Area.Max.Y -= size.Y / 2
		b.Area.Min.Y = a.Area.Max.Y
	}
	return []Tile{a, b}, nil
}

// Do renders the tile. The result knows its own place in the picture.
func (t Tile) Do(context.Context) (*image.RGBA, error) {
	tile := image.NewRGBA(t.Area)
	for y := t.Area.Min.Y; y < t.Area.Max.Y; y++ {
		for x := t.Area.Min.X; x < t.Area.Max.X; x++ {
			tile.SetRGBA(x, y, pixel(x, y, *width, *height, *samples))
		}
	}
	return tile, nil
}

func render(ctx context.Context, c *client.Client) error {
	if min(*width, *height, *samples) < 1 || max(*width, *height) > 16384 {
		return errors.New("-width and -height must be 1 to 16384, and -samples at least 1")
	}
	// Opened first, so that a bad name doesn't cost a render; emptied last, so that a failure loses nothing.
	file, err := os.OpenFile(*output, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	defer file.Close()

	picture := image.NewRGBA(image.Rect(0, 0, *width, *height))
	for tile, err := range client.Each(ctx, c, Tile{picture.Rect}) {
		if err != nil {
			return err
		}
		draw.Draw(picture, tile.Rect, tile, tile.Rect.Min, draw.Src)
	}
	_ = file.Truncate(0) // fails harmlessly on a pipe or a device
	if err := errors.Join(png.Encode(file, picture), file.Close()); err != nil {
		return err
	}
	fmt.Println(*output)
	return nil
}

func main() {
	work.Register[Tile]()
	client.Main(render)
}
