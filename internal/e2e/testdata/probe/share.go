package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"time"

	"github.com/javelin/javelin/client"
	"github.com/javelin/javelin/work/resource"
)

const (
	total  = resource.Value[int]("total")
	pair   = resource.Array[int]("pair")
	blocks = resource.Array[[]byte]("blocks")
	peak   = resource.Bound[string]("peak")
)

// Sharer is an item of the mode "share", whose acts use package resource.
type Sharer struct {
	Index int
	Input resource.Data
}

type Shared struct {
	Number int
	Output resource.Data
}

// noise is the same bytes for the same seed.
func noise(seed, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8)}).Read(data)
	return data
}

// part returns a reader of the item's share of some bytes. In a scan that is all of them.
func (s Sharer) part(all io.ReaderAt) io.Reader {
	if *act == "scan" {
		return io.NewSectionReader(all, 0, s.Input.Size)
	}
	lo := s.Input.Size * int64(s.Index) / int64(*n)
	hi := s.Input.Size * int64(s.Index+1) / int64(*n)
	return io.NewSectionReader(all, lo, hi-lo)
}

func checksum(r io.Reader) (int, error) {
	sum := crc32.NewIEEE()
	_, err := io.Copy(sum, r)
	return int(sum.Sum32()), err
}

func increase(count *int, err error) (was int, _ error) {
	if err != nil {
		return 0, err
	}
	time.Sleep(*sleep)
	*count++
	return *count - 1, nil
}

func (s Sharer) Do(ctx context.Context) (r Shared, err error) {
	switch *act {
	case "count":
		r.Number, err = increase(total.Lock(ctx))
		if s.Index == *at {
			err = errors.New("no luck")
		}
	case "hold":
		r.Number, err = increase(total.Lock(ctx))
		if s.Index == 0 && r.Number == 0 && err == nil {
			fmt.Println("holding")
			time.Sleep(time.Hour)
		}
	case "cross":
		_, err = increase(pair.Lock(ctx, s.Index%2))
		if err == nil {
			r.Number, err = increase(pair.Lock(ctx, 1-s.Index%2))
		}
	case "missing":
		_, err = resource.Value[int]("totl").Get(ctx)
	case "mistyped":
		_, err = resource.Value[string](total).Lock(ctx)
	case "climb":
		err = s.climb(ctx)
	case "read", "scan":
		time.Sleep(*sleep)
		r.Number, err = checksum(s.part(s.Input.Open(ctx)))
	case "stray":
		go func() { _, _ = checksum(s.Input.Open(ctx)) }()
		time.Sleep(time.Millisecond)
	case "write":
		time.Sleep(*sleep)
		r.Output, err = resource.Upload(ctx, bytes.NewReader(noise(s.Index, *pad)))
	case "swap":
		err = s.swap(ctx)
	}
	return r, err
}

// climb ends only once it has heard of every other item's score, so all must run at once.
func (s Sharer) climb(ctx context.Context) error {
	for {
		switch score, err := peak.Get(ctx); {
		case err != nil || int(score) == *n:
			return err
		case int(score) == s.Index:
			if err := peak.Improve(ctx, score+1, fmt.Sprint("item ", s.Index)); err != nil {
				return err
			}
		}
		time.Sleep(time.Millisecond)
	}
}

// swap checks the item's block, and replaces it.
func (s Sharer) swap(ctx context.Context) error {
	block, err := blocks.Lock(ctx, s.Index)
	if err != nil {
		return err
	}
	time.Sleep(*sleep)
	if !bytes.Equal(*block, noise(s.Index, *pad)) {
		return errors.New("the block is not the client's")
	}
	*block = noise(*n+s.Index, *pad)
	return nil
}

// share prints the last total, pair and peak, once it has checked each result.
func share(ctx context.Context, c *client.Client) (err error) {
	items, contents := make([]Sharer, *n), make([][]byte, *n)
	var input resource.Data
	if *act == "read" || *act == "scan" || *act == "stray" {
		for _, path := range append(words, *arg) {
			input, err = resource.UploadFile(ctx, path)
			if err != nil {
				return err
			}
		}
		fmt.Fprintln(os.Stderr, "uploaded")
	}
	for i := range items {
		items[i] = Sharer{i, input}
		if *act == "swap" {
			contents[i] = noise(i, *pad)
		}
	}
	count, both, score, answer := 0, []int{0, 0}, 0.0, "nobody"
	opts := options()
	if *act != "read" && *act != "scan" && *act != "write" {
		opts = append(opts, client.Share(total.Bind(&count), pair.Bind(both), blocks.Bind(contents), peak.Max(&score, &answer)))
	}
	for i := 0; i < *jobs && err == nil; i++ {
		var results []Shared
		results, err = client.Map(ctx, c, items, opts...)
		if err == nil {
			err = checkShared(ctx, items, results, contents)
		}
	}
	fmt.Println(count, both, math.Round(score), answer)
	return err
}

func checkShared(ctx context.Context, items []Sharer, results []Shared, contents [][]byte) (err error) {
	var file *os.File
	switch *act {
	case "count", "hold", "cross":
		// Each value was seen by just one of the leaves that counted.
		slices.SortFunc(results, func(a, b Shared) int { return a.Number - b.Number })
	case "read", "scan":
		file, err = os.Open(*arg)
		if err != nil {
			return err
		}
		defer file.Close()
	}
	for i, r := range results {
		right := true
		switch *act {
		case "count", "hold", "cross":
			right = r.Number == results[0].Number+i
		case "read", "scan":
			sum, _ := checksum(items[i].part(file))
			right = r.Number == sum
		case "write":
			output, err := io.ReadAll(r.Output.Open(ctx))
			if err != nil {
				return err
			}
			right = bytes.Equal(output, noise(i, *pad))
		case "swap":
			right = bytes.Equal(contents[i], noise(*n+i, *pad))
		}
		if !right {
			return fmt.Errorf("result %d is wrong: %+v", i, r)
		}
	}
	return nil
}
