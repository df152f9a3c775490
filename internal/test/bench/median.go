// Package bench measures Javelin as separate processes, with TLS, the journal and
// the native sandbox on, beside its peers. Start it with the script named run.
package bench

import "slices"

// Median takes n samples.
func Median(n int, sample func() float64) float64 {
	samples := make([]float64, n)
	for i := range samples {
		samples[i] = sample()
	}
	return middle(samples)
}

func middle(samples []float64) float64 { return slices.Sorted(slices.Values(samples))[len(samples)/2] }
