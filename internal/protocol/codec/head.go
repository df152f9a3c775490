package codec

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
)

// These are from RFC 8949, section 3. An item's first byte has its major type in the top three bits, and
// in the others a small length, or how many bytes of length follow.
const (
	majorText  = 3 << 5
	majorArray = 4 << 5
	majorMap   = 5 << 5
	null       = 0xf6
	undefined  = 0xf7

	lengthBits      = 1<<5 - 1
	oneByteLength   = 24
	twoByteLength   = 25
	fourByteLength  = 26
	longestInItself = oneByteLength - 1
)

var errShape = errors.New("what arrived is not of this type")

func startsWith(data []byte, first byte) bool { return len(data) > 0 && data[0] == first }

// writeHead cuts a length to 32 bits. Anything longer is far over the limit for one value, and so is refused.
func writeHead(buf *bytes.Buffer, major byte, length int) {
	head := buf.AvailableBuffer()
	switch {
	case length <= longestInItself:
		head = append(head, major|byte(length))
	case length <= math.MaxUint8:
		head = append(head, major|oneByteLength, byte(length))
	case length <= math.MaxUint16:
		head = binary.BigEndian.AppendUint16(append(head, major|twoByteLength), uint16(length))
	default:
		head = binary.BigEndian.AppendUint32(append(head, major|fourByteLength), uint32(length))
	}
	buf.Write(head)
}

func writeText(buf *bytes.Buffer, text string) {
	writeHead(buf, majorText, len(text))
	buf.WriteString(text)
}

// readHead reads what writeHead wrote. The length is at most that of rest.
func readHead(data []byte, major byte) (length int, rest []byte, err error) {
	if len(data) == 0 || data[0]&^lengthBits != major || data[0]&lengthBits > fourByteLength {
		return 0, nil, errShape
	}
	claimed := uint64(data[0] & lengthBits)
	rest = data[1:]
	if claimed > longestInItself {
		size := 1 << (claimed - oneByteLength)
		if len(rest) < size {
			return 0, nil, errShape
		}
		claimed = 0
		for _, b := range rest[:size] {
			claimed = claimed<<8 | uint64(b)
		}
		rest = rest[size:]
	}
	if claimed > uint64(len(rest)) {
		return 0, nil, errShape
	}
	return int(claimed), rest, nil
}
