package main

import (
	"image"
	"testing"

	"github.com/javelin/javelin/work/worktest"
)

func TestTilesMakeThePictureOnce(t *testing.T) {
	*width, *height, *samples = 101, 57, 2
	tiles, err := worktest.Each(t.Context(), Tile{image.Rect(0, 0, *width, *height)})
	if err != nil {
		t.Fatal(err)
	}
	seen := map[image.Point]bool{}
	for _, tile := range tiles {
		for y := tile.Rect.Min.Y; y < tile.Rect.Max.Y; y++ {
			for x := tile.Rect.Min.X; x < tile.Rect.Max.X; x++ {
				if seen[image.Pt(x, y)] || tile.RGBAAt(x, y) != pixel(x, y, *width, *height, *samples) {
					t.Fatalf("pixel %d,%d is wrong or drawn twice", x, y)
				}
				seen[image.Pt(x, y)] = true
			}
		}
	}
	if len(seen) != *width**height {
		t.Errorf("%d pixels were drawn", len(seen))
	}
}
