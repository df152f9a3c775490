//go:build linux

package main

import (
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

const segmentKey = 7

var (
	litterFiles = []string{"./litter", "data/litter", "/tmp/litter", "/dev/shm/litter"}
	// The port is in the task's own network namespace.
	daemonsAddress = &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: 7777}
)

// litter prints what an earlier task has left, leaves all that it can, and prints that too.
func litter([]string) {
	findLitter()
	for _, file := range litterFiles {
		check(os.WriteFile(file, nil, 0o600))
	}
	check(os.MkdirAll("closed/within", 0o700))
	check(os.Chmod("closed", 0))
	check(errorOf(unix.SysvShmGet(segmentKey, 4096, unix.IPC_CREAT|0o600)))

	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
	check(err)
	check(unix.Bind(socket, daemonsAddress))
	check(unix.Listen(socket, 5))
	check(self("daemon").Start()) // which inherits the socket
	findLitter()
}

func findLitter() {
	var attempts []attempt
	for _, file := range append(litterFiles, "closed") {
		attempts = append(attempts, attempt{file, errorOf(os.Lstat(file))})
	}
	processes, err := filepath.Glob("/proc/[0-9]*")
	check(err)
	printThoseThatWorked(append(attempts,
		attempt{"segment", errorOf(unix.SysvShmGet(segmentKey, 0, 0))},
		attempt{"daemon", unless(len(processes) > 1)},
		attempt{"port", dial(unix.AF_INET, daemonsAddress)}))
}

func linger(args []string) {
	check(self("daemon", args[0]).Start())
	rest()
}

func daemon([]string) { rest() }
