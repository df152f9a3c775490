//go:build !javelin_guest

package client

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/google/pprof/profile"

	"github.com/javelin/javelin/internal/protocol/limit"
)

// mergeEvery is how many of the slots' stretches are merged at a time, since each merge copies the whole.
const mergeEvery = 32

// profiles merges the CPU profiles that slots send.
type profiles struct {
	mu    sync.Mutex
	parts []*profile.Profile
}

// add ignores what is no CPU profile, which only a dishonest host sends.
func (p *profiles) add(packed []byte) {
	unpacking, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return
	}
	unpacked, err := io.ReadAll(io.LimitReader(unpacking, limit.Profile))
	if err != nil {
		return
	}
	part, err := profile.ParseUncompressed(unpacked)
	if err != nil || part.CheckValid() != nil || !isOfCPU(part) || len(part.Sample) == 0 {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.parts = append(p.parts, part)
	if len(p.parts) > mergeEvery {
		p.merge()
	}
}

// isOfCPU reports whether a profile has the units of Go's CPU profiles, so that it can be merged with any other such.
func isOfCPU(p *profile.Profile) bool {
	is := func(t *profile.ValueType, kind, unit string) bool {
		return t != nil && t.Type == kind && t.Unit == unit
	}
	return is(p.PeriodType, "cpu", "nanoseconds") && len(p.SampleType) == 2 &&
		is(p.SampleType[0], "samples", "count") && is(p.SampleType[1], "cpu", "nanoseconds")
}

func (p *profiles) merge() {
	if whole, err := profile.Merge(p.parts); err == nil {
		p.parts = []*profile.Profile{whole}
	} else {
		p.parts = p.parts[:1]
	}
}

// saveProfile writes the merged profile, if one was asked for.
func (c *shared) saveProfile(path string) error {
	if path == "" {
		return nil
	}
	p := &c.profiles
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.parts) == 0 {
		c.display.Note("%s is not written, since no slot sent a sample: that takes a native slot on a host and brokers "+
			"newer than release 1, a job that this run started, and some hundredths of a second of computing", path)
		return nil
	}
	p.merge()
	var packed bytes.Buffer
	if err := p.parts[0].Write(&packed); err != nil {
		return err
	}
	if err := os.WriteFile(path, packed.Bytes(), 0o666); err != nil {
		return fmt.Errorf("the jobs are over, but their profile is lost: %w; make room there, or give -profile another file", err)
	}
	return nil
}
