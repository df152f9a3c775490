package outputs

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/plain"
	"github.com/javelin/javelin/internal/protocol/task"
	"github.com/javelin/javelin/internal/storage/tree"
)

// readText passes take what a task has printed, as if that were a file.
func readText(ctx context.Context, text task.Text, get tree.Getter, take func(*tree.Entry, io.Reader) error) error {
	if text.Long == nil {
		return take(&tree.Entry{Size: int64(len(text.Short)), Hash: sha256.Sum256(text.Short)}, bytes.NewReader(text.Short))
	}
	if text.Long.Bytes > limit.Data {
		return errNotItsOwn
	}
	return tree.ReadOnly(ctx, text.Long, get, take)
}

// Printer prints tasks' standard output. A file or a pipe gets it byte for byte, and a terminal as plain text.
type Printer struct {
	get        tree.Getter
	out        *bufio.Writer
	isTerminal bool
}

// NewPrinter returns one for a single goroutine, which must flush it.
func NewPrinter(to *os.File, get tree.Getter) *Printer {
	return &Printer{get: get, out: bufio.NewWriterSize(to, 64<<10), isTerminal: term.IsTerminal(int(to.Fd()))}
}

// Print starts each line with the tag and a tab, if it is to.
func (p *Printer) Print(ctx context.Context, text task.Text, tag string, isTagged bool) error {
	if text.Long == nil && !isTagged && !p.isTerminal {
		_, err := p.out.Write(text.Short)
		return err
	}
	return readText(ctx, text, p.get, func(_ *tree.Entry, contents io.Reader) error {
		if !isTagged && !p.isTerminal {
			_, err := io.Copy(p.out, contents)
			return err
		}
		if isTagged {
			tag += "\t"
		} else {
			tag = ""
		}
		return p.printLines(contents, tag)
	})
}

func (p *Printer) printLines(contents io.Reader, prefix string) error {
	parts := bufio.NewScanner(contents)
	parts.Split(splitParts)
	isMidLine := false
	for parts.Scan() {
		text := parts.Text()
		if !isMidLine {
			text = prefix + text
		}
		isMidLine = !strings.HasSuffix(text, "\n")
		if p.isTerminal {
			text = plain.Text(text)
		}
		if _, err := p.out.WriteString(text); err != nil {
			return err
		}
	}
	if isMidLine && prefix != "" {
		return cmp.Or(parts.Err(), p.out.WriteByte('\n')) // so that the next tag starts a line
	}
	return parts.Err()
}

// splitParts makes a part of each line, with its end. It cuts a long line, to bound memory, but not within a character
// or between a carriage return and its line feed, since each part is made plain by itself.
func splitParts(data []byte, atEOF bool) (size int, part []byte, err error) {
	const longLine = 4 << 10
	size = bytes.IndexByte(data, '\n') + 1
	switch {
	case size > 0:
	case atEOF && len(data) > 0:
		size = len(data)
	case len(data) >= longLine:
		size = len(data) - 1
		for size > len(data)-utf8.UTFMax && !utf8.RuneStart(data[size]) {
			size--
		}
	default:
		return 0, nil, nil
	}
	return size, data[:size], nil
}

// Err returns any failure to write so far.
func (p *Printer) Err() error {
	_, err := p.out.Write(nil)
	return err
}

// Flush returns any failure to write so far.
func (p *Printer) Flush() error { return p.out.Flush() }
