package journal

import (
	"flag"
	"fmt"
	"testing"
)

var benchMiB = flag.Int("mib", 256, "the size of the benchmarks' large journals, in MiB of values")

// fillLarge adds a job with that many MiB of values of one size.
func fillLarge(b *testing.B, j *Journal, job string, mib, valueSize int) {
	b.Helper()
	edit := fill(job, (4<<20)/valueSize, valueSize)
	for range mib / 4 {
		commit(b, j, edit)
		for i := range edit.Put {
			edit.Put[i].Seq += uint64(len(edit.Put))
		}
	}
}

func BenchmarkOpen(b *testing.B) {
	for _, valueSize := range []int{200, 16 << 10} {
		b.Run(fmt.Sprint(valueSize, "B"), func(b *testing.B) {
			dir := b.TempDir()
			j := openVolatile(b, dir)
			fillLarge(b, j, "job", *benchMiB, valueSize)
			must(b, j.Close())
			for b.Loop() {
				must(b, openVolatile(b, dir).Close())
			}
		})
	}
}

// BenchmarkCommit is a broker's usual commit: one job's state, a new record, and an old one cleared.
func BenchmarkCommit(b *testing.B) {
	for name, open := range map[string]func(testing.TB, string) *Journal{"synced": open, "volatile": openVolatile} {
		b.Run(name, func(b *testing.B) {
			j := open(b, b.TempDir())
			value := make([]byte, 300)
			seq := uint64(100)
			for b.Loop() {
				seq++
				put := []Entry{{Key{'s', 0}, value}, {Key{'r', seq}, value}}
				commit(b, j, Edit{Job: "job", Clear: []Key{{'r', seq - 100}}, Put: put})
			}
		})
	}
}

func BenchmarkGet(b *testing.B) {
	const count = 100_000
	for name, stride := range map[string]uint64{"in order": 1, "scattered": 7919} {
		b.Run(name, func(b *testing.B) {
			j := openVolatile(b, b.TempDir())
			commit(b, j, fill("job", count, 200))
			seq := uint64(0)
			for b.Loop() {
				seq = (seq + stride) % count
				_, err := j.Get("job", Key{'l', seq})
				must(b, err)
			}
		})
	}
}
