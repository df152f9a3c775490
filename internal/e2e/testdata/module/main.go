// Module is a command that is built both natively and for WASI. Each argument is a step, as a verb and its words.
// It takes them in turn, and goes on after one that fails.
package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strconv"
	"strings"
	"time"
)

func main() {
	for _, step := range os.Args[1:] {
		words := append(strings.Fields(step), "", "", "")
		if err := take(words[0], words[1], words[2]); err != nil {
			fmt.Println("failed:", step)
			fmt.Fprintln(os.Stderr, err)
		}
	}
}

func take(verb, first, second string) error {
	switch verb {
	case "echo":
		fmt.Println(first)
	case "env":
		fmt.Println(os.Getenv(first))
	case "stdin":
		_, err := io.Copy(os.Stdout, os.Stdin)
		return err
	case "exit":
		os.Exit(number(first))
	case "system":
		fmt.Println(runtime.GOOS)
	case "sleep":
		time.Sleep(time.Hour)
	case "spin":
		spin()
	case "hoard":
		hoard(number(first))
	case "flood":
		return flood(os.Stdout)
	case "halt":
		return halt(first)
	default:
		return useFiles(verb, first, second)
	}
	return nil
}

func number(word string) int {
	n, err := strconv.Atoi(word)
	if err != nil {
		panic(err)
	}
	return n
}

// spin makes no call, so only its host can stop it.
func spin() {
	for turns := 1; turns != 0; {
		turns++
	}
}

func hoard(mebibytes int) {
	var kept [][]byte
	for range mebibytes {
		kept = append(kept, make([]byte, 1<<20))
	}
	fmt.Println("hoarded", len(kept))
}

// flood writes far more than any test allows.
func flood(to io.Writer) error {
	lines := []byte(strings.Repeat("flood\n", 10_000))
	for range 10_000 {
		if _, err := to.Write(lines); err != nil {
			return err
		}
	}
	return nil
}

// halt saves a checkpoint over and over, for minutes, unless it finds one.
func halt(stateFile string) error {
	if _, err := os.Stat(stateFile); err == nil {
		fmt.Fprintln(os.Stderr, "resumed")
		return nil
	}
	fmt.Println("halting")
	for saves := 1; saves <= 3000; saves++ {
		if err := errors.Join(os.WriteFile("draft", nil, 0o644), os.Rename("draft", stateFile)); err != nil {
			return err
		}
		fmt.Fprintln(os.Stderr, "saved", saves)
		time.Sleep(50 * time.Millisecond)
	}
	return errors.New("the task was never moved")
}
