// Input uploads a file, has one leaf read all of it, and prints its checksum.
package main

import (
	"context"
	"flag"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/javelin/javelin/client"
	"github.com/javelin/javelin/work"
	"github.com/javelin/javelin/work/resource"
)

// Checksum is a leaf that reads its data from start to end.
type Checksum struct{ Data resource.Data }

// Do reads in the small steps of io.Copy, as most programs would.
func (c Checksum) Do(ctx context.Context) (uint32, error) {
	sum := crc32.NewIEEE()
	_, err := io.Copy(sum, c.Data.Open(ctx))
	return sum.Sum32(), err
}

func main() {
	path := flag.String("file", "", "the file to upload")
	work.Register[Checksum]()
	client.Main(func(ctx context.Context, c *client.Client) error {
		data, err := resource.UploadFile(ctx, *path)
		if err != nil {
			return err
		}
		sums, err := client.Map(ctx, c, []Checksum{{data}})
		if err != nil {
			return err
		}
		fmt.Println(sums[0])
		return nil
	})
}
