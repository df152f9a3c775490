package tasklist

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/javelin/javelin/internal/protocol/limit"
)

const (
	standardInput = "-"
	// A pipe's values are checked before any task runs if they come within pipeWithin, and are no more than pipeAhead.
	pipeWithin = time.Second
	pipeAhead  = 1 << 20
)

// openText returns a file, or the standard input, as text with no byte order mark. It reports whether that may be slow to end.
func openText(name string, stdin io.Reader) (text io.Reader, file io.Closer, isPipe bool, err error) {
	from, file := stdin, io.NopCloser(nil)
	if name != standardInput {
		opened, err := os.Open(name)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, nil, false, fmt.Errorf("there is no file %s to read the tasks from; values themselves follow three colons", name)
		}
		if err != nil {
			return nil, nil, false, err
		}
		from, file = opened, opened
	}
	if opened, isFile := from.(*os.File); isFile {
		info, err := opened.Stat()
		isPipe = err == nil && !info.Mode().IsRegular() && !info.IsDir()
	}
	return transform.NewReader(from, unicode.BOMOverride(transform.Nop)), file, isPipe, nil
}

func describe(file string) string {
	if file == standardInput {
		return "the standard input"
	}
	return file
}

// readLines adds a source with a value for each line that isn't blank.
func (l *List) readLines(name string, stdin io.Reader) (err error) {
	s := &source{name: describe(name), width: 1}
	for _, earlier := range l.sources {
		if name == standardInput && earlier.name == s.name {
			return errors.New("the standard input can be only one of the sources; put the other in a file")
		}
	}
	s.spool, err = newSpool()
	if err != nil {
		return err
	}
	l.sources = append(l.sources, s)
	text, file, isPipe, err := openText(name, stdin)
	if err != nil {
		return err
	}
	values := lines(text, s.name)
	// Only the first source is gone through once, and so needn't be whole at the start.
	if isPipe && len(l.sources) == 1 {
		s.later = startPipe(values, file)
		values = s.later.first()
	} else {
		defer file.Close()
	}
	for value, err := range values {
		if err != nil {
			return err
		}
		s.spool.add(value)
	}
	if s.later != nil && s.later.ended {
		s.later = nil
	}
	return s.spool.finish()
}

func lines(text io.Reader, name string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		scanner := bufio.NewScanner(text)
		scanner.Buffer(nil, limit.Arguments)
		scanner.Split(splitLines)
		for scanner.Scan() {
			value := scanner.Text()
			if strings.ContainsRune(value, 0) {
				yield("", fmt.Errorf("%s has a zero byte, and so is no text; give one value on each line", name))
				return
			}
			if strings.TrimSpace(value) != "" && !yield(value, nil) {
				return
			}
		}
		if err := scanner.Err(); err != nil {
			yield("", fmt.Errorf("reading %s: %w; give a text with one value on each line, of up to %s", name, err, limit.MiB(limit.Arguments)))
		}
	}
}

// splitLines ends a line at a carriage return too. The empty line that this makes of Windows' line ends is blank.
func splitLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	if end := bytes.IndexAny(data, "\r\n"); end >= 0 {
		return end + 1, data[:end], nil
	}
	return bufio.ScanLines(data, atEOF)
}

// pipe has values that another program makes as it goes.
type pipe struct {
	arrivals chan arrival
	closed   chan struct{}
	// ended says that all values have been taken, and count how many of them came later.
	ended bool
	count int
}

type arrival struct {
	value string
	err   error
}

// startPipe starts a goroutine that ends with the pipe, or at its next value after close. A read can't be interrupted.
func startPipe(values iter.Seq2[string, error], file io.Closer) *pipe {
	p := &pipe{arrivals: make(chan arrival, 1024), closed: make(chan struct{})}
	go func() {
		defer close(p.arrivals)
		defer file.Close()
		for value, err := range values {
			select {
			case p.arrivals <- arrival{value, err}:
			case <-p.closed:
				return
			}
		}
	}()
	return p
}

func (p *pipe) first() iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		late := make(chan struct{})
		defer time.AfterFunc(pipeWithin, func() { close(late) }).Stop()
		for value, err := range p.rest(late) {
			if !yield(value, err) || p.count == pipeAhead {
				break
			}
		}
		p.count = 0
	}
}

func (p *pipe) rest(done <-chan struct{}) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		for {
			select {
			case <-done:
				return
			case next, isOpen := <-p.arrivals:
				p.ended = !isOpen
				if p.ended {
					return
				}
				p.count++
				if !yield(next.value, next.err) {
					return
				}
			}
		}
	}
}

func (p *pipe) close() {
	if p != nil {
		close(p.closed)
	}
}
