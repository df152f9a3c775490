// Package progress is what a researcher sees on standard error while jobs run.
package progress

import (
	"fmt"
	"os"
	"strings"
	"sync"

	"golang.org/x/term"

	"github.com/javelin/javelin/internal/protocol/plain"
)

// Display keeps a status line on a terminal, below whatever else is printed.
// Elsewhere it shows only notes and what pieces print.
type Display struct {
	out      *output
	terminal bool

	mu      sync.Mutex
	status  string
	shown   bool
	hidden  int  // how many callers of Hide keep the status line away
	midLine bool // a piece left its line unfinished
}

// New returns a display on f.
func New(f *os.File) *Display {
	return &Display{out: &output{file: f}, terminal: term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb"}
}

// Hurry says that the program may be ending. For the next ten seconds, text that nobody reads is dropped, and holds nothing up.
func (d *Display) Hurry() { d.out.hurry() }

// redraw runs change with the status line off the screen.
func (d *Display) redraw(change func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.shown {
		fmt.Fprint(d.out, "\x1b[K")
	}
	change()
	d.shown = d.terminal && d.status != "" && d.hidden == 0
	if d.shown {
		// The line is drawn after the cursor, with no wrapping, so that it never erases the program's own text.
		fmt.Fprintf(d.out, "\x1b7\x1b[?7l%s\x1b[?7h\x1b8", d.status)
	}
}

// Status replaces the status line. An empty one removes it.
func (d *Display) Status(line string) {
	d.redraw(func() { d.status = plain.Line(line, 300) })
}

// Aside takes the status line away while do, which may print, runs.
func (d *Display) Aside(do func()) {
	d.Hide()
	defer d.Unhide()
	do()
}

// Hide takes the status line away until Unhide.
func (d *Display) Hide() { d.redraw(func() { d.hidden++ }) }

// Unhide undoes one Hide.
func (d *Display) Unhide() { d.redraw(func() { d.hidden-- }) }

// Note prints a line of Javelin's own.
func (d *Display) Note(format string, args ...any) {
	d.redraw(func() {
		if d.midLine {
			fmt.Fprintln(d.out)
		}
		fmt.Fprintln(d.out, "javelin:", plain.Text(fmt.Sprintf(format, args...)))
		d.midLine = false
	})
}

// Print shows what a piece printed.
func (d *Display) Print(text string) {
	if text != "" {
		d.redraw(func() {
			fmt.Fprint(d.out, plain.Text(text))
			d.midLine = !strings.HasSuffix(text, "\n")
		})
	}
}
