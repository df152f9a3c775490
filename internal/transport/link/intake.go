package link

import (
	"encoding/binary"
	"io"
	"runtime"
)

// yieldEvery is how much data yamux may take in before the streams' readers get a turn.
const yieldEvery = 32 << 10

// A yamux frame starts with a version, a type, flags, a stream and a length. Only a data frame has a body.
const (
	muxHeaderSize = 12
	muxTypeAt     = 1
	muxLengthAt   = 8
	muxData       = 0
)

// intake is the connection as yamux reads it.
//
// While data keeps arriving, yamux's loop never blocks, and the readers that it wakes wait behind it. Each stream's
// buffer then doubles until it holds a whole chunk, which costs more than decrypting that. So intake yields now and then.
// It does so between frames, since inside one yamux holds the lock that the reader needs.
type intake struct {
	from io.Reader

	header     [muxHeaderSize]byte
	headerRead int
	bodyLeft   int64
	sinceYield int
}

// Read never passes the end of a header or a body.
func (in *intake) Read(p []byte) (int, error) {
	if in.bodyLeft == 0 {
		return in.readHeader(p)
	}
	n, err := in.from.Read(p[:min(int64(len(p)), in.bodyLeft)])
	in.bodyLeft -= int64(n)
	in.sinceYield += n
	return n, err
}

func (in *intake) readHeader(p []byte) (int, error) {
	if in.sinceYield >= yieldEvery {
		in.sinceYield = 0
		runtime.Gosched()
	}
	n, err := in.from.Read(p[:min(len(p), muxHeaderSize-in.headerRead)])
	in.headerRead += copy(in.header[in.headerRead:], p[:n])
	if in.headerRead == muxHeaderSize {
		in.headerRead = 0
		if in.header[muxTypeAt] == muxData {
			in.bodyLeft = int64(binary.BigEndian.Uint32(in.header[muxLengthAt:]))
		}
	}
	return n, err
}
