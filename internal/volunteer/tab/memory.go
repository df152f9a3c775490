package tab

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
)

const (
	wasmHeader    = "\x00asm\x01\x00\x00\x00"
	memorySection = 5
	wasmPage      = 64 << 10
	hasMaximum    = 1
)

var errNotWasm = errors.New("the guest is no WebAssembly module with one plain memory")

// limitMemory returns a module whose memory has a maximum, which is the only limit that a browser enforces.
func limitMemory(module []byte, most int64) ([]byte, error) {
	rest, ok := bytes.CutPrefix(module, []byte(wasmHeader))
	// A second memory section would make the module invalid.
	for ok && len(rest) > 0 {
		size, n := binary.Uvarint(rest[1:])
		if n <= 0 || size > uint64(len(rest)-1-n) {
			break
		}
		before := module[:len(module)-len(rest)]
		body := rest[1+n:][:size]
		after := rest[1+n:][size:]
		if rest[0] != memorySection {
			rest = after
			continue
		}
		if len(body) < 3 || body[0] != 1 || body[1] > hasMaximum {
			break
		}
		least, n := binary.Uvarint(body[2:])
		if n <= 0 {
			break
		}
		if least > uint64(most/wasmPage) {
			return nil, errors.New("the guest needs more memory at its start than a slot has")
		}
		limits := binary.AppendUvarint(binary.AppendUvarint([]byte{1, hasMaximum}, least), uint64(most/wasmPage))
		return slices.Concat(before, []byte{memorySection, byte(len(limits))}, limits, after), nil
	}
	return nil, errNotWasm
}
