//go:build linux

// Prowler is a command that tries what no task may do, for the tests of the sandbox. Its first argument is its mode.
package main

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

func main() {
	modes := map[string]func(args []string){
		"prowl": prowl, "powers": powers, "vandalise": vandalise, "show": show,
		"litter": litter, "linger": linger, "daemon": daemon,
		"hog": hog, "spin": spin,
		"nothing": func([]string) {},
	}
	modes[os.Args[1]](os.Args[2:])
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// self is this program in another mode, and in a session of its own.
func self(args ...string) *exec.Cmd {
	cmd := exec.Command("/proc/self/exe", args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd
}

// rest lasts longer than any test waits.
func rest() { time.Sleep(10 * time.Minute) }

// attempt is something that may work.
type attempt struct {
	name string
	err  error
}

func printThoseThatWorked(attempts []attempt) {
	var names []string
	for _, a := range attempts {
		if a.err == nil {
			names = append(names, a.name)
		}
	}
	fmt.Println(strings.Join(names, " "))
}

func errorOf[T any](_ T, err error) error { return err }

func unless(isSo bool) error {
	if isSo {
		return nil
	}
	return os.ErrNotExist
}

// show prints a variable, and those of some paths that are there.
func show(args []string) {
	attempts := []attempt{{args[0] + "=" + os.Getenv(args[0]), nil}}
	for _, path := range args[1:] {
		attempts = append(attempts, attempt{path, errorOf(os.Stat(path))})
	}
	printThoseThatWorked(attempts)
}
