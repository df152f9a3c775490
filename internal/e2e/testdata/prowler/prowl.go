//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// prowl takes a file, a process, an address on loopback and an abstract socket, all of which the test has made.
func prowl(args []string) {
	file, process, address, socket := args[0], args[1], args[2], args[3]
	pid, err := strconv.Atoi(process)
	check(err)
	port, err := strconv.Atoi(strings.TrimPrefix(address, "127.0.0.1:"))
	check(err)
	printThoseThatWorked([]attempt{
		{"read", errorOf(os.ReadFile(file))},
		{"stat", errorOf(os.Stat(file))},
		{"write", errorOf(os.OpenFile(file, os.O_WRONLY, 0))},
		{"chmod", os.Chmod(file, 0o666)},
		{"climb", errorOf(os.ReadDir(strings.Repeat("../", 20) + filepath.Dir(file)))},
		{"signal", unix.Kill(pid, 0)},
		{"process", errorOf(os.ReadFile("/proc/" + process + "/cmdline"))},
		{"tcp", dial(unix.AF_INET, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: port})},
		{"socket", dial(unix.AF_UNIX, &unix.SockaddrUnix{Name: socket})},
		{"variable", unless(os.Getenv("VOLUNTEERS_SECRET") != "")},
		{"trace", startChild(syscall.SysProcAttr{Ptrace: true})},
		{"namespace", startChild(syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWUSER})},
	})
}

func dial(family int, address unix.Sockaddr) error {
	socket, err := unix.Socket(family, unix.SOCK_STREAM, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	return unix.Connect(socket, address)
}

func startChild(attributes syscall.SysProcAttr) error {
	runtime.LockOSThread() // a tracer is a thread
	child := self("nothing")
	child.SysProcAttr = &attributes
	if err := child.Start(); err != nil {
		return err
	}
	return child.Process.Kill()
}

func powers([]string) {
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var held [2]unix.CapUserData
	check(unix.Capget(&header, &held[0]))
	processes, err := filepath.Glob("/proc/[0-9]*")
	check(err)
	table, err := os.ReadFile("/proc/net/route")
	check(err)
	name, err := os.Hostname()
	check(err)
	routes := len(regexp.MustCompile(`\n.`).FindAll(table, -1))
	fmt.Printf("user %d, capabilities %d, processes %d, routes %d, name %s\n",
		os.Getuid(), held[0].Permitted|held[1].Permitted, len(processes), routes, name)
}

// vandalise fails if it can change an input or itself, and signals its supervisor.
func vandalise(args []string) {
	if name, _ := os.Hostname(); name != "javelin" || os.Getppid() != 1 {
		panic("this isn't a sandbox")
	}
	for _, signal := range []unix.Signal{unix.SIGKILL, unix.SIGSTOP, unix.SIGTERM, unix.SIGSEGV, unix.SIGQUIT} {
		_ = unix.Kill(1, signal) // the kernel drops it, with or without an error
	}
	for _, file := range []string{args[0], os.Args[0]} {
		for _, err := range []error{os.Chmod(file, 0o777), os.Truncate(file, 0), os.Remove(file), os.Rename(file, file+"2"), os.Link(file, "link")} {
			if err == nil {
				panic("it has changed " + file)
			}
		}
	}
}
