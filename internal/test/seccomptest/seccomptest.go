//go:build linux && (amd64 || arm64)

package seccomptest

import (
	"encoding/binary"
	"testing"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"

	"github.com/javelin/javelin/internal/slot/seccomp"
)

// Call is what a filter sees.
type Call struct {
	Number, Arch uint32
	Args         [6]uint64
}

// Calling describes a call of this processor.
func Calling(number uint32, args ...uint64) Call {
	c := Call{Number: number, Arch: seccomp.Arch}
	copy(c.Args[:], args)
	return c
}

// Words lays the call out as struct seccomp_data, on a little-endian processor.
func (c Call) Words() []uint32 {
	words := []uint32{c.Number, c.Arch, 0, 0}
	for _, arg := range c.Args {
		words = append(words, uint32(arg), uint32(arg>>32))
	}
	return words
}

// Verdict runs a filter on an interpreter that isn't ours.
func Verdict(t *testing.T, filter []unix.SockFilter, c Call) uint32 {
	t.Helper()
	var program []bpf.Instruction
	for _, f := range filter {
		program = append(program, bpf.RawInstruction{Op: f.Code, Jt: f.Jt, Jf: f.Jf, K: f.K}.Disassemble())
	}
	machine, err := bpf.NewVM(program)
	if err != nil {
		t.Fatal(err)
	}
	// The interpreter is made for packets, so it loads words in network order.
	data, _ := binary.Append(nil, binary.BigEndian, c.Words())
	result, err := machine.Run(data)
	if err != nil {
		t.Fatal(err)
	}
	return uint32(result)
}
