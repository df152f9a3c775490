package office

import "encoding/binary"

func appendIntegers(data []byte, integers ...int) []byte {
	for _, n := range integers {
		data = binary.AppendVarint(data, int64(n))
	}
	return data
}

// reader takes apart what another office has written. Once anything is amiss it is bad, and what it returns means nothing.
type reader struct {
	data  []byte
	isBad bool
}

func (r *reader) require(holds bool) { r.isBad = r.isBad || !holds }

func (r *reader) long() int64 {
	n, size := binary.Varint(r.data)
	r.require(size > 0)
	r.data = r.data[max(size, 0):]
	return n
}

func (r *reader) integer() int { return int(r.long()) }

// bytes shares the reader's memory.
func (r *reader) bytes(size int) []byte {
	r.require(size >= 0 && size <= len(r.data))
	if r.isBad {
		return nil
	}
	taken := r.data[:size:size]
	r.data = r.data[size:]
	return taken
}

func (r *reader) fixed() uint64 {
	taken := r.bytes(8)
	if r.isBad {
		return 0
	}
	return binary.BigEndian.Uint64(taken)
}
