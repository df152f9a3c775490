package sandbox

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/javelin/javelin/internal/protocol/limit"
)

// crashStart matches the first line of the Go runtime's last words.
var crashStart = regexp.MustCompile(`(?m)^(panic: |fatal error: |runtime: |SIG[A-Z]+: )`)

// maxHeld bounds the text that waits for the end of its line, or of a crash.
const maxHeld = 64 << 10

// Output passes on what a guest prints. It holds back what looks like a crash
// until the guest proves alive: a crash is retried, and its trace belongs once
// in the error, not each time on the terminal.
type Output struct {
	pipe  *os.File
	print func([]byte)

	mu       sync.Mutex
	buf      [16 << 10]byte
	held     []byte // text that hasn't been passed on
	crashing bool   // held starts with what looks like a crash
	recent   []byte // the end of what was passed on since the guest's last call
}

// NewOutput is for a guest whose printing comes in order with its calls, and not by a pipe.
func NewOutput(show func([]byte)) *Output { return &Output{print: show} }

// Add takes in some text.
func (o *Output) Add(text []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.addLocked(text)
}

func (o *Output) addLocked(text []byte) {
	o.held = append(o.held, text...)
	switch {
	case len(o.held) > maxHeld:
		// The last character may be incomplete.
		end := len(o.held) - 1
		for end > len(o.held)-utf8.UTFMax && !utf8.RuneStart(o.held[end]) {
			end--
		}
		o.pass(end)
	case !o.crashing && bytes.IndexByte(text, '\n') >= 0:
		lines := bytes.LastIndexByte(o.held, '\n') + 1
		if at := crashStart.FindIndex(o.held[:lines]); at != nil {
			o.pass(at[0])
			o.crashing = true
		} else {
			o.pass(lines)
		}
	}
}

// pass passes on the first n bytes of the held text.
func (o *Output) pass(n int) {
	if n > 0 {
		o.print(bytes.Clone(o.held[:n]))
	}
	o.recent = append(o.recent, o.held[:n]...)
	o.recent = o.recent[max(0, len(o.recent)-limit.Text/4):]
	o.held = o.held[n:]
	o.crashing = false
}

// Settle passes on all that a guest printed before its call, and returns the end of it.
func (o *Output) Settle() string {
	if o.pipe != nil {
		o.drain()
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.pass(len(o.held))
	recent := string(o.recent)
	o.recent = nil
	return recent
}

// last returns what a dead guest printed since its last call, and the crash in that, if any.
func (o *Output) last() (all, crash string) {
	if !o.crashing {
		o.pass(len(o.held))
	}
	crash = string(o.held[:min(len(o.held), limit.Text/2)])
	return string(o.recent) + crash, crash
}

// Ending explains the end of a guest with that much memory, by its last words if they say more than cause.
func (o *Output) Ending(cause error, memory int64) Ending {
	stderr, crash := o.last()
	e := Ending{Cause: cause.Error(), Stderr: stderr}
	saysNoMemory := strings.Contains(crash, "out of memory") || strings.Contains(crash, "cannot allocate memory")
	switch {
	case errors.Is(cause, errMemory) || saysNoMemory:
		e.Cause = fmt.Sprintf("out of memory, with a limit of %s; use smaller pieces, or hosts with a larger --slot-memory", limit.MiB(memory))
	case strings.HasPrefix(crash, "SIGSEGV"):
		// The Go runtime doesn't check all of its own allocations. A program's nil pointer would be a panic.
		e.Cause = fmt.Sprintf("a fault in the Go runtime, most likely from running out of memory, with a limit of %s", limit.MiB(memory))
	case crash != "":
		e.Cause = firstLine(crash)
	}
	return e
}
