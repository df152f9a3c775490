package outputs

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"os"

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
		return p.printLines(bufio.NewReader(contents), tag)
	})
}

func (p *Printer) printLines(lines *bufio.Reader, prefix string) error {
	for isMidLine := false; ; {
		part, err := lines.ReadSlice('\n')
		if len(part) > 0 {
			text := string(part)
			if !isMidLine {
				text = prefix + text
			}
			if p.isTerminal {
				text = plain.Text(text)
			}
			if _, err := p.out.WriteString(text); err != nil {
				return err
			}
			isMidLine = part[len(part)-1] != '\n'
		}
		switch {
		case errors.Is(err, io.EOF) && isMidLine && prefix != "":
			return p.out.WriteByte('\n') // so that the next tag starts a line
		case errors.Is(err, io.EOF):
			return nil
		case err != nil && !errors.Is(err, bufio.ErrBufferFull):
			return err
		}
	}
}

// Err returns any failure to write so far.
func (p *Printer) Err() error {
	_, err := p.out.Write(nil)
	return err
}

// Flush returns any failure to write so far.
func (p *Printer) Flush() error { return p.out.Flush() }
