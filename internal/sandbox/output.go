package sandbox

import (
	"bytes"
	"os"
	"regexp"
	"sync"
	"unicode/utf8"

	"github.com/javelin/javelin/internal/limit"
)

// crashStart matches the first line of the Go runtime's last words.
var crashStart = regexp.MustCompile(`(?m)^(panic: |fatal error: |runtime: |SIG[A-Z]+: )`)

// maxHeld bounds the text that waits for the end of its line, or of a crash.
const maxHeld = 64 << 10

// output passes on what a guest prints. It holds back what looks like a crash
// until the guest proves alive: a crash is retried, and its trace belongs once
// in the error, not each time on the terminal.
type output struct {
	pipe  *os.File
	print func([]byte)

	mu       sync.Mutex
	buf      [16 << 10]byte
	held     []byte
	crashing bool
	recent   []byte // the end of what was passed on since the guest's last call
}

func (o *output) add(text []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.addLocked(text)
}

func (o *output) addLocked(text []byte) {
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

func (o *output) pass(n int) {
	if n > 0 {
		o.print(bytes.Clone(o.held[:n]))
	}
	o.recent = append(o.recent, o.held[:n]...)
	o.recent = o.recent[max(0, len(o.recent)-limit.Text/4):]
	o.held, o.crashing = o.held[n:], false
}

// settle passes on all that a guest printed before its call, and returns the end of it.
func (o *output) settle() string {
	o.drain()
	o.mu.Lock()
	defer o.mu.Unlock()
	o.pass(len(o.held))
	recent := string(o.recent)
	o.recent = nil
	return recent
}

// last returns what a dead guest printed since its last call, and the crash in that, if any.
func (o *output) last() (all, crash string) {
	if !o.crashing {
		o.pass(len(o.held))
	}
	crash = string(o.held[:min(len(o.held), limit.Text/2)])
	return string(o.recent) + crash, crash
}
