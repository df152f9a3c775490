//go:build linux

package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Each way takes parts of partSize, which pass the test's limits together and would do no harm with none.
const (
	partSize = 32 << 20
	parts    = 6
)

// hog takes too much in one way, and waits to be killed.
func hog(args []string) {
	way := args[0]
	switch way {
	case "nothing":
		return
	case "part":
		takeMemory(unix.MAP_PRIVATE)
	case "fork":
		forkIdleProcesses()
	default:
		for i := range parts {
			takePart(way, fmt.Sprint("part", i))
		}
	}
	rest()
}

// takePart ignores the errors of writes, since being refused is no way out of the test.
func takePart(way, name string) {
	switch way {
	case "children":
		check(self("hog", "part").Start())
	case "mapped":
		takeMemory(unix.MAP_SHARED)
	case "segments":
		id, err := unix.SysvShmGet(unix.IPC_PRIVATE, partSize, unix.IPC_CREAT|0o600)
		check(err)
		segment, err := unix.SysvShmAttach(id, 0, 0)
		check(err)
		touch(segment)
		check(unix.SysvShmDetach(segment))
	case "shm":
		fill(create("/dev/shm/" + name))
	case "disk":
		fill(create(name))
	case "deleted":
		file := create(name)
		check(os.Remove(name))
		fill(file)
	case "flood":
		fill(unix.Stdout)
	}
}

func create(name string) (fd int) {
	fd, err := unix.Open(name, unix.O_CREAT|unix.O_WRONLY, 0o600)
	check(err)
	return fd
}

func fill(fd int) {
	block := bytes.Repeat([]byte("flood\n"), 10_000)
	for range partSize / len(block) {
		_, _ = unix.Write(fd, block)
	}
}

func takeMemory(sharing int) {
	memory, err := unix.Mmap(-1, 0, partSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|sharing)
	check(err)
	touch(memory)
}

func touch(memory []byte) {
	for i := 0; i < len(memory); i += 4096 {
		memory[i] = 1
	}
}

// forkIdleProcesses makes children that end at once and are never waited for, which is the cheapest way to many.
func forkIdleProcesses() {
	for range 400 {
		pid, _, failure := syscall.RawSyscall(unix.SYS_CLONE, uintptr(unix.SIGCHLD), 0, 0)
		if pid == 0 && failure == 0 {
			_, _, _ = syscall.RawSyscall(unix.SYS_EXIT_GROUP, 0, 0, 0)
		}
	}
}

// spin prints how much of a core two busy children have had.
func spin(args []string) {
	const each = 300 * time.Millisecond
	if len(args) > 0 {
		for usedBy(unix.RUSAGE_SELF) < each {
			continue
		}
		return
	}
	began := time.Now()
	children := []*exec.Cmd{self("spin", "child"), self("spin", "child")}
	for _, child := range children {
		check(child.Start())
	}
	for _, child := range children {
		check(child.Wait())
	}
	fmt.Println(usedBy(unix.RUSAGE_CHILDREN).Seconds() / time.Since(began).Seconds())
}

func usedBy(who int) time.Duration {
	var usage unix.Rusage
	check(unix.Getrusage(who, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
