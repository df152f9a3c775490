// Package frame carries messages on a stream, each as a four-byte big-endian
// length and that much CBOR.
package frame

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/fxamacker/cbor/v2"
)

// HeaderSize is the size of the length before each message.
const HeaderSize = 4

// ErrTooLarge is the refusal of a message over its limit.
var ErrTooLarge = errors.New("message too large")

// decoding keeps the library's limits on nesting and elements, which bound what
// a frame can make its reader allocate. Texts come from programs' output.
var decoding = func() cbor.DecMode {
	mode, err := cbor.DecOptions{UTF8: cbor.UTF8DecodeInvalid}.DecMode()
	if err != nil {
		panic(err) // the options are constant
	}
	return mode
}()

// buffers spare a stream of large messages the growing, clearing and copying of a new one for each.
var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// Borrow returns an empty buffer, which is to go to Return.
func Borrow() *bytes.Buffer { return buffers.Get().(*bytes.Buffer) }

// Return takes back a buffer whose bytes nobody has kept.
func Return(buf *bytes.Buffer) {
	const largest = 16 << 20
	buf.Reset()
	if buf.Cap() <= largest {
		buffers.Put(buf)
	}
}

// Append adds msg's frame to buf.
func Append[T any](buf *bytes.Buffer, msg *T) error {
	start := buf.Len()
	buf.Write(make([]byte, HeaderSize))
	if err := cbor.MarshalToBuffer(msg, buf); err != nil {
		buf.Truncate(start)
		return err
	}
	binary.BigEndian.PutUint32(buf.Bytes()[start:], uint32(buf.Len()-start-HeaderSize))
	return nil
}

// Write sends msg in one call to w.
func Write[T any](w io.Writer, msg *T) error {
	buf := Borrow()
	defer Return(buf)
	if err := Append(buf, msg); err != nil {
		return err
	}
	_, err := w.Write(buf.Bytes())
	return err
}

// Read receives a message of at most limit bytes. It returns io.EOF only between frames.
func Read[T any](r io.Reader, limit int) (T, error) {
	var msg T
	var header [HeaderSize]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return msg, err
	}
	size := int64(binary.BigEndian.Uint32(header[:]))
	if size > int64(limit) {
		return msg, fmt.Errorf("%w: %d bytes, and the limit is %d", ErrTooLarge, size, limit)
	}
	// Memory is spent as bytes arrive, not on the sender's word.
	body := Borrow()
	defer Return(body) // the decoder copies all that it keeps
	body.Grow(int(min(size, 1<<20)) + bytes.MinRead)
	if _, err := io.CopyN(body, r, size); err != nil {
		return msg, cutShort(err)
	}
	return msg, cutShort(decoding.Unmarshal(body.Bytes(), &msg))
}

// Next decodes the first of a sequence of unframed messages, and returns the rest.
func Next[T any](data []byte) (msg T, rest []byte, err error) {
	rest, err = decoding.UnmarshalFirst(data, &msg)
	return msg, rest, err
}

func cutShort(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}
