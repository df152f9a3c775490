package main

import "syscall"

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
	default:
		return false, nil
	}
	return true, err
}
