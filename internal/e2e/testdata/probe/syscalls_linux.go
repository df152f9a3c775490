package main

import (
	"os"
	"syscall"
	"time"
	"unsafe"
)

// attemptSyscall tries what only native code can.
func attemptSyscall() (known bool, err error) {
	switch *act {
	case "socket":
		_, err = syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	case "signal":
		err = syscall.Tgkill(number(), number(), 0)
	case "continue":
		err = syscall.Tgkill(syscall.Getpid(), syscall.Gettid(), syscall.SIGCONT)
	case "share":
		_, err = syscall.Mmap(-1, 0, 1<<20, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED|syscall.MAP_ANON)
	case "unlimit":
		err = syscall.Setrlimit(syscall.RLIMIT_CORE, &syscall.Rlimit{})
	case "untie":
		if _, _, errno := syscall.RawSyscall(syscall.SYS_PRCTL, syscall.PR_SET_PDEATHSIG, 0, 0); errno != 0 {
			err = errno
		}
	case "clock":
		var used syscall.Timespec
		_, _, errno := syscall.RawSyscall(syscall.SYS_CLOCK_GETTIME, uintptr(^number()<<3|2), uintptr(unsafe.Pointer(&used)), 0)
		if errno != 0 {
			err = errno
		}
	case "stack":
		growMainStack(number() << 20)
		time.Sleep(500 * time.Millisecond)
	default:
		return false, nil
	}
	return true, err
}

// growMainStack passes RLIMIT_STACK, which bounds each mapping alone, by cutting holes into the stack.
func growMainStack(size int) {
	const stride = 4 << 20
	page := os.Getpagesize()
	top := unsafe.Pointer(unsafe.StringData(os.Args[0])) // the kernel puts the arguments there
	for depth := 1 << 20; depth < size; depth += page {
		at := unsafe.Add(top, -depth)
		*(*byte)(at) = 1
		if depth%stride == 0 {
			hole := uintptr(at)&^uintptr(page-1) + uintptr(page)
			_, _, _ = syscall.RawSyscall(syscall.SYS_MUNMAP, hole, uintptr(page), 0)
		}
	}
}
