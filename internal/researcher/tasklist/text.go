package tasklist

import (
	"bufio"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	standardInput = "-"
	// byteOrderMark starts a file from Windows, and so a line of several such files that have been joined.
	byteOrderMark = "\uFEFF"
)

// openFile opens a file, or the standard input. It reports whether that may be slow to end.
func openFile(name string, stdin io.Reader) (file io.ReadCloser, isPipe bool, err error) {
	if name == standardInput {
		return io.NopCloser(stdin), isStream(stdin), nil
	}
	if info, err := os.Stat(name); err == nil && info.IsDir() {
		return nil, false, fmt.Errorf("%s is a folder; give a file to read the tasks from, or list the folder's files after three colons", name)
	}
	opened, err := os.Open(name)
	if err != nil {
		return nil, false, err
	}
	return opened, isStream(opened), nil
}

func isStream(from io.Reader) bool {
	file, isFile := from.(*os.File)
	if !isFile {
		return false
	}
	info, err := file.Stat()
	return err == nil && !info.Mode().IsRegular()
}

func describe(file string) string {
	if file == standardInput {
		return "the standard input"
	}
	return file
}

// asText waits for a file's first byte. It returns the file decoded by its byte order mark, if it has one,
// and with a line feed at the end of each line.
func asText(file io.Reader) io.Reader {
	// A transform.Reader repeats its error, so one that is met by peeking isn't lost.
	buffered := bufio.NewReader(transform.NewReader(file, transform.Nop))
	text := io.Reader(buffered)
	// The decoder waits for three bytes, which would hold back a pipe's first value if that is one digit.
	const leastMarkByte = 0xef
	if first, err := buffered.Peek(1); err == nil && first[0] >= leastMarkByte {
		text = transform.NewReader(buffered, unicode.BOMOverride(transform.Nop))
	}
	return transform.NewReader(text, &lineFeeds{})
}

// lineFeeds turns a carriage return into a line feed, and drops a line feed that follows one.
type lineFeeds struct{ isAfterReturn bool }

func (l *lineFeeds) Reset() { l.isAfterReturn = false }

func (l *lineFeeds) Transform(to, from []byte, _ bool) (written, read int, err error) {
	for _, b := range from {
		if written == len(to) {
			return written, read, transform.ErrShortDst
		}
		switch {
		case b == '\r':
			to[written] = '\n'
			written++
		case b != '\n' || !l.isAfterReturn:
			to[written] = b
			written++
		}
		l.isAfterReturn = b == '\r'
		read++
	}
	return written, read, nil
}
