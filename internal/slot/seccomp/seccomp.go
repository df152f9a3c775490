//go:build linux && (amd64 || arm64)

package seccomp

import (
	"fmt"
	"math"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Rule gives a verdict on a system call whose arguments pass all its tests.
type Rule struct {
	Call    uint32
	Tests   []Test
	Verdict uint32
}

// Test compares some bits of one 32-bit word of struct seccomp_data.
type Test struct {
	Offset, Mask, Value uint32
	AtMost              bool // else equal
}

const (
	offsetCall = 0
	offsetArch = 4
	offsetArgs = 16
)

func word(offset, value uint32) Test { return Test{Offset: offset, Mask: math.MaxUint32, Value: value} }

// Low tests the low half of an argument, which is all the kernel reads of an int.
func Low(arg, value uint32) Test { return word(offsetArgs+8*arg, value) }

// High tests the other half.
func High(arg, value uint32) Test { return word(offsetArgs+8*arg+4, value) }

// OrLess lets smaller values pass too.
func (t Test) OrLess() Test {
	t.AtMost = true
	return t
}

// Within compares only the bits of a mask.
func (t Test) Within(mask uint32) Test {
	t.Mask = mask
	return t
}

// Allow lets a call run.
func Allow(call uint32, tests ...Test) Rule { return Rule{call, tests, unix.SECCOMP_RET_ALLOW} }

// Answer makes a call return an error without running. With no error, the call seems to succeed.
func Answer(errno unix.Errno, call uint32, tests ...Test) Rule {
	return Rule{call, tests, unix.SECCOMP_RET_ERRNO | uint32(errno)}
}

// Assemble makes a filter in which the first rule that matches decides. A call that matches none gets an error.
func Assemble(rules []Rule, otherwise unix.Errno) (filter []unix.SockFilter) {
	for _, r := range rules {
		filter = append(filter, r.block()...)
	}
	return append(filter, unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(otherwise)})
}

// block returns instructions that give the rule's verdict, or fall through their end.
func (r Rule) block() (block []unix.SockFilter) {
	const perTest = 3
	tests := append([]Test{word(offsetCall, r.Call), word(offsetArch, Arch)}, r.Tests...)
	for i, t := range tests {
		toEnd := uint8(perTest*(len(tests)-1-i) + 1)
		jump := unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: t.Value, Jf: toEnd}
		if t.AtMost {
			jump = unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JGT | unix.BPF_K, K: t.Value, Jt: toEnd}
		}
		load := unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: t.Offset}
		mask := unix.SockFilter{Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: t.Mask}
		block = append(block, load, mask, jump)
	}
	return append(block, unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: r.Verdict})
}

// Install puts a filter on the calling thread, and so on all that it starts. The thread must have no_new_privs.
func Install(filter []unix.SockFilter) error {
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	_, _, errno := unix.RawSyscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return fmt.Errorf("the kernel refused a seccomp filter: %w", errno)
	}
	return nil
}
