//go:build linux && (amd64 || arm64)

package sandbox

import "golang.org/x/sys/unix"

// rule allows a system call whose arguments pass all its tests.
type rule struct {
	call  uint32
	tests []test
}

// test compares one 32-bit word of struct seccomp_data.
type test struct {
	offset, value uint32
	atMost        bool // else equal
}

const (
	offsetCall = 0
	offsetArch = 4
	offsetArgs = 16
)

// low tests the low half of an argument, which is all the kernel reads of an int.
func low(arg, value uint32) test  { return test{offset: offsetArgs + 8*arg, value: value} }
func high(arg, value uint32) test { return test{offset: offsetArgs + 8*arg + 4, value: value} }

func (t test) orLess() test {
	t.atMost = true
	return t
}

func allow(call uint32, tests ...test) rule { return rule{call, tests} }

// assemble makes each rule a block that allows, or falls through to the next.
func assemble(rules []rule) []unix.SockFilter {
	var program []unix.SockFilter
	for _, r := range rules {
		tests := append([]test{{offset: offsetCall, value: r.call}, {offset: offsetArch, value: auditArch}}, r.tests...)
		for i, t := range tests {
			toNextRule := uint8(2*(len(tests)-1-i) + 1)
			jump := unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: t.value, Jf: toNextRule}
			if t.atMost {
				jump = unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JGT | unix.BPF_K, K: t.value, Jt: toNextRule}
			}
			program = append(program, unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: t.offset}, jump)
		}
		program = append(program, unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW})
	}
	// A refused mapping reads as a lack of memory, which the Go runtime reports as that.
	return append(program,
		unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offsetCall},
		unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_MMAP, Jf: 1},
		unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.ENOMEM)},
		unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)})
}
