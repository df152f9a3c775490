package tab

import (
	"bytes"
	"encoding/binary"
	"errors"
)

const (
	wasmHeader    = "\x00asm\x01\x00\x00\x00"
	memorySection = 5
	wasmPage      = 64 << 10
	hasMaximum    = 1
)

var errNotWasm = errors.New("the guest is no WebAssembly module with one plain memory")

// memoryDeclaration is where a module declares its memory, and how many pages that has at the start.
type memoryDeclaration struct {
	from, to   int
	leastPages uint64
}

// patch replaces the bytes of a module from one offset up to another.
type patch struct {
	From int    `json:"from"`
	To   int    `json:"to"`
	With []byte `json:"with"`
}

func findMemory(module []byte) (memoryDeclaration, error) {
	rest, ok := bytes.CutPrefix(module, []byte(wasmHeader))
	// A second memory section would make the module invalid.
	for ok && len(rest) > 0 {
		size, n := binary.Uvarint(rest[1:])
		if n <= 0 || size > uint64(len(rest)-1-n) {
			break
		}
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
		return memoryDeclaration{from: len(module) - len(rest), to: len(module) - len(after), leastPages: least}, nil
	}
	return memoryDeclaration{}, errNotWasm
}

// limit returns the patch that gives the memory a maximum, which is the only limit that a browser enforces.
// The page applies it, so that one download serves slots of every size.
func (m memoryDeclaration) limit(most int64) (patch, error) {
	mostPages := uint64(most / wasmPage)
	if m.leastPages > mostPages {
		return patch{}, errors.New("the guest needs more memory at its start than a slot has")
	}
	limits := binary.AppendUvarint(binary.AppendUvarint([]byte{1, hasMaximum}, m.leastPages), mostPages)
	section := append([]byte{memorySection, byte(len(limits))}, limits...)
	return patch{From: m.from, To: m.to, With: section}, nil
}
