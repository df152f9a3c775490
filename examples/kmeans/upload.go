package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/javelin/javelin/work/resource"
)

// points calls each for every point, until that fails. It may reuse the slice.
type points func(each func(point []float64) error) error

// upload streams the points to the network, and returns the first pass over them.
func upload(ctx context.Context, source points, clusters int) (first Pass, err error) {
	random := rand.New(rand.NewPCG(1, 1))
	var sample [][]float64
	r, w := io.Pipe()
	encoded := make(chan error)
	go func() {
		out := bufio.NewWriterSize(w, leafSize)
		err := source(func(point []float64) error {
			first.Hi++
			if len(sample) < 2*maxClusters {
				sample = append(sample, slices.Clone(point))
			} else if i := random.Int64N(first.Hi); i < int64(len(sample)) {
				copy(sample[i], point) // every point so far is as likely to be in the sample
			}
			bytes := out.AvailableBuffer()
			for _, x := range point {
				bytes = binary.LittleEndian.AppendUint64(bytes, math.Float64bits(x))
			}
			_, err := out.Write(bytes)
			return err
		})
		w.CloseWithError(cmp.Or(err, out.Flush()))
		encoded <- err
	}()
	data, err := resource.Upload(ctx, r)
	r.CloseWithError(err)
	if err := cmp.Or(<-encoded, err); err != nil {
		return Pass{}, err
	}
	if first.Hi < int64(clusters) {
		return Pass{}, fmt.Errorf("%d points are too few for %d clusters; lower -k", first.Hi, clusters)
	}
	first.Points = data
	first.Centres = spreadOut(sample, clusters, random)
	return first, nil
}

// spreadOut is k-means++: each point is drawn in proportion to its squared distance from those before it.
func spreadOut(sample [][]float64, clusters int, random *rand.Rand) (centres [][]float64) {
	distances := slices.Repeat([]float64{math.Inf(1)}, len(sample))
	next := 0
	for len(centres) < clusters {
		centres = append(centres, sample[next])
		total := 0.0
		for i, point := range sample {
			_, distance := nearest(centres[len(centres)-1:], point)
			distances[i] = min(distances[i], distance)
			total += distances[i]
			if random.Float64()*total < distances[i] {
				next = i
			}
		}
	}
	return centres
}

// randomPoints lie in round heaps, the same on each run.
func randomPoints(count int64, dimensions, heaps int) points {
	return func(each func([]float64) error) (err error) {
		random := rand.New(rand.NewPCG(2, 2))
		middles := make([]float64, heaps*dimensions)
		point := make([]float64, dimensions)
		for i := range middles {
			middles[i] = 10 * random.Float64()
		}
		for i := int64(0); i < count && err == nil; i++ {
			middle := middles[random.IntN(heaps)*dimensions:]
			for d := range point {
				point[d] = middle[d] + random.NormFloat64()
			}
			err = each(point)
		}
		return err
	}
}
