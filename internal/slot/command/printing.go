package command

import (
	"bytes"
	"context"
	"errors"
	"os"
	"time"

	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/task"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/storage/tree"
)

const (
	// shortText is the standard output that a result carries as it is.
	shortText = 64 << 10
	// A stream is passed on as it comes for its first liveBurst bytes, and for liveRate bytes a second beyond those.
	liveBurst = 1 << 20
	liveRate  = 64 << 10
	// longLine is the length past which an unfinished line is passed on.
	longLine = 16 << 10
	// lastOutput is how much of each stream goes with a failure.
	lastOutput = 3 << 10
)

// printing is what one task prints.
type printing struct {
	// The standard output is in short until it outgrows that, and then in a file at spool.
	short []byte
	spool string
	file  *os.File
	size  int64

	stdout, stderr stream
}

// stream is the part of an output that is seen while the task runs, and at its failure.
type stream struct {
	// pass is nil if nobody is to see the stream meanwhile. It gets whole lines, each after the prefix.
	pass   func(wire.Printed)
	prefix string
	// tail has the last bytes, and at least keep of them.
	tail []byte
	keep int

	began      time.Time
	passed     int
	dropped    uint64
	unfinished []byte
}

func newPrinting() *printing {
	fresh := stream{keep: lastOutput, began: time.Now()}
	return &printing{stdout: fresh, stderr: fresh}
}

func (p *printing) add(stdout, stderr []byte) error {
	if bytes.IndexByte(stdout, 0) >= 0 {
		p.stdout.pass = nil // it is no text
	}
	p.stdout.add(stdout)
	p.stderr.add(stderr)
	_, err := p.Write(stdout)
	return err
}

// Write adds to the standard output.
func (p *printing) Write(text []byte) (n int, err error) {
	p.size += int64(len(text))
	if p.size <= shortText {
		p.short = append(p.short, text...)
		return len(text), nil
	}
	if p.file == nil {
		p.file, err = os.Create(p.spool)
		if err != nil {
			return 0, err
		}
		if _, err := p.file.Write(p.short); err != nil {
			return 0, err
		}
		p.short = nil
	}
	return p.file.Write(text)
}

// reset forgets the standard output so far.
func (p *printing) reset() error {
	p.short = nil
	p.size = 0
	return p.close()
}

func (p *printing) close() error {
	if p.file == nil {
		return nil
	}
	defer func() { p.file = nil }()
	return errors.Join(p.file.Close(), os.Remove(p.spool))
}

// pack returns the standard output so far.
func (p *printing) pack(ctx context.Context, packer *tree.Packer) (task.Text, error) {
	if p.file == nil {
		return task.Text{Short: p.short}, nil
	}
	if p.size > limit.Data {
		return task.Text{}, refused("it printed over %s; make the tasks smaller", limit.MiB(limit.Data))
	}
	open := func() (tree.Contents, error) { return tree.Unchanging(p.file), nil }
	packed, err := packer.Pack(ctx, []tree.Source{{Entry: tree.Entry{Path: tree.OnlyFile, Size: p.size}, Open: open}})
	if err != nil {
		return task.Text{}, err
	}
	return task.Text{Long: &packed.Tree}, nil
}

// flush is for a task that has ended.
func (p *printing) flush() {
	p.stdout.flush()
	p.stderr.flush()
}

// last returns the end of what the task has printed, with its standard error last.
func (p *printing) last() string {
	stdout := p.stdout.last()
	if len(stdout) > 0 && !bytes.HasSuffix(stdout, []byte("\n")) {
		stdout = append(stdout, '\n')
	}
	return string(stdout) + string(p.stderr.last())
}

func (s *stream) last() []byte { return s.tail[max(len(s.tail)-s.keep, 0):] }

func (s *stream) add(text []byte) {
	if len(text) == 0 {
		return
	}
	s.tail = append(s.tail, text...)
	if len(s.tail) > 2*s.keep {
		s.tail = append(s.tail[:0], s.last()...)
	}
	if s.pass == nil {
		return
	}
	if s.passed > liveBurst+int(time.Since(s.began).Seconds()*liveRate) {
		s.dropped += uint64(len(text))
		return
	}
	s.unfinished = append(s.unfinished, text...)
	// A progress bar ends its lines with a carriage return alone.
	end := bytes.LastIndexAny(s.unfinished, "\n\r") + 1
	if len(s.unfinished)-end > longLine {
		end = len(s.unfinished)
	}
	s.passOn(end)
}

func (s *stream) flush() {
	if s.pass != nil {
		s.passOn(len(s.unfinished))
	}
}

func (s *stream) passOn(size int) {
	if size == 0 && s.dropped == 0 {
		return
	}
	var text []byte
	for line := range bytes.Lines(s.unfinished[:size]) {
		text = append(append(text, s.prefix...), line...)
	}
	if size > 0 && !bytes.ContainsAny(text[len(text)-1:], "\n\r") {
		text = append(text, '\n') // so that another task's text doesn't go on in the same line
	}
	s.pass(wire.Printed{Text: text, Dropped: s.dropped})
	s.passed += len(text)
	s.dropped = 0
	s.unfinished = append(s.unfinished[:0], s.unfinished[size:]...)
}
