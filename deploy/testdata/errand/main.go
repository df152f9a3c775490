// Errand is the existing program that deploy/check gives to javelin run, natively and as a WASI module.
// It copies one file to another, and says where it ran and whether it could see the machine.
package main

import (
	"errors"
	"fmt"
	"log"
	"net"
	"os"
	"os/exec"
	"runtime"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: errand FROM TO")
	}
	text, err := os.ReadFile(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	if err := os.WriteFile(os.Args[2], text, 0o644); err != nil {
		log.Fatal(err)
	}
	if runtime.GOOS == "linux" {
		if err := useSystem(os.Args[2]); err != nil {
			log.Fatal(err)
		}
	}
	// Any process that isn't confined can see this, even in an empty container.
	if _, err := os.Stat("/sys"); err == nil {
		fmt.Println(runtime.GOOS, "unconfined")
		return
	}
	fmt.Println(runtime.GOOS, "confined")
}

// useSystem does what the sandbox allows, and a unit's or a container's own filter might forbid.
func useSystem(file string) error {
	return errors.Join(
		talk("unix", "/tmp/errand.socket"),
		talk("tcp", "127.0.0.1:0"),
		os.Chown(file, os.Getuid(), os.Getgid()),
		startChild(),
	)
}

func talk(network, address string) error {
	listener, err := net.Listen(network, address)
	if err != nil {
		return err
	}
	defer listener.Close()
	conn, err := net.Dial(network, listener.Addr().String())
	if err != nil {
		return err
	}
	return conn.Close()
}

// startChild runs this program with no arguments, which ends it at once.
func startChild() error {
	child := exec.Command(os.Args[0])
	if err := child.Start(); err != nil {
		return err
	}
	_, err := child.Process.Wait()
	return err
}
