package tasklist

import (
	"bufio"
	"fmt"
	"io"
	"iter"
	"strings"

	"github.com/javelin/javelin/internal/kept"
	"github.com/javelin/javelin/internal/researcher/clientdir"
)

// spool keeps a source's rows in a scratch file, so that a long one takes no memory, and can be read twice even if it
// came by a pipe. A zero byte ends each value.
type spool struct {
	file   kept.File
	writer *bufio.Writer
	size   int64
	rows   int
}

func newSpool() (*spool, error) {
	file, err := clientdir.ScratchFile()
	if err != nil {
		return nil, errSpool(err)
	}
	return &spool{file: file, writer: bufio.NewWriter(io.NewOffsetWriter(file, 0))}, nil
}

func errSpool(cause error) error {
	return fmt.Errorf("the scratch file of values: %w; make room there, or set TMPDIR to a larger folder", cause)
}

// add leaves any error to finish.
func (s *spool) add(row ...string) {
	for _, value := range row {
		_, _ = s.writer.WriteString(value)
		_ = s.writer.WriteByte(0)
		s.size += int64(len(value)) + 1
	}
	s.rows++
}

func (s *spool) finish() error {
	if err := s.writer.Flush(); err != nil {
		return errSpool(err)
	}
	return nil
}

func (s *spool) all(width int) iter.Seq2[[]string, error] {
	return func(yield func([]string, error) bool) {
		values := bufio.NewReader(io.NewSectionReader(s.file, 0, s.size))
		for range s.rows {
			row := make([]string, width)
			for i := range row {
				value, err := values.ReadString(0)
				if err != nil {
					yield(nil, errSpool(err))
					return
				}
				row[i] = strings.TrimSuffix(value, "\x00")
			}
			if !yield(row, nil) {
				return
			}
		}
	}
}

func (s *spool) close() {
	if s != nil {
		_ = s.file.Close() // nothing in it is needed
	}
}
