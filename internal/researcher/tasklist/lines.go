package tasklist

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"strings"
	"time"

	"github.com/javelin/javelin/internal/protocol/limit"
)

const (
	// A pipe's values are checked before any task runs if they come within pipeWithin, and are no more than pipeAhead.
	pipeWithin = time.Second
	pipeAhead  = 1 << 20
)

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
	file, isPipe, err := openFile(name, stdin)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("there is no file %s to read the tasks from; values themselves follow three colons", name)
	}
	if err != nil {
		return err
	}
	values := lines(file, s.name)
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

func lines(file io.Reader, name string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		scanner := bufio.NewScanner(asText(file))
		scanner.Buffer(nil, limit.Arguments)
		for scanner.Scan() {
			value := strings.TrimPrefix(scanner.Text(), byteOrderMark)
			if strings.ContainsRune(value, 0) {
				yield("", fmt.Errorf("%s has a zero byte, which no program can be given; "+
					"give a text in UTF-8 with one value on each line, as by find without -print0", name))
				return
			}
			if strings.TrimSpace(value) != "" && !yield(value, nil) {
				return
			}
		}
		switch err := scanner.Err(); {
		case errors.Is(err, bufio.ErrTooLong):
			yield("", fmt.Errorf("%s has a line of over %s; give one value on each line", name, limit.MiB(limit.Arguments)))
		case err != nil:
			yield("", fmt.Errorf("reading %s: %w", name, err))
		}
	}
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
