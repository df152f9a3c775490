package outputs

import (
	"bufio"
	"errors"
	"strings"
	"testing"

	"github.com/javelin/javelin/internal/protocol/task"
	"github.com/javelin/javelin/internal/storage/tree"
)

// printed returns what is shown of a text, which must be the same whether that is kept short or long.
func printed(t *testing.T, text, tag string, isTerminal bool) string {
	t.Helper()
	var b broker
	var short, long strings.Builder
	for to, kept := range map[*strings.Builder]task.Text{&short: {Short: []byte(text)}, &long: {Long: b.pack(t, file(tree.OnlyFile, text))}} {
		p := &Printer{get: b.get, out: bufio.NewWriter(to), isTerminal: isTerminal}
		must(t, p.Print(t.Context(), kept, tag, tag != ""))
		must(t, p.Flush())
	}
	if short.String() != long.String() {
		t.Errorf("%.50q is shown differently when it is kept long", text)
	}
	return short.String()
}

func TestAPipeGetsEveryByteAndATerminalOnlyText(t *testing.T) {
	const text = "\x1b]0;title\a\x9b\u009b\u202e\tb\r\nno end"
	if got := printed(t, text, "", false); got != text {
		t.Errorf("a pipe gets %q", got)
	}
	if got, want := printed(t, text, "\x1b", true), "\ufffd\t\ufffd]0;title\ufffd\ufffd\ufffd\ufffd\tb\n\ufffd\tno end\n"; got != want {
		t.Errorf("a terminal gets %q, want %q", got, want)
	}
}

func TestATagStartsEachLineOnce(t *testing.T) {
	long := strings.Repeat("x", 100_000)
	for text, want := range map[string]string{"": "", "a\n\nb": "7\ta\n7\t\n7\tb\n", long + "\n": "7\t" + long + "\n"} {
		if got := printed(t, text, "7", false); got != want {
			t.Errorf("%.20q gives %.20q, of %d bytes", text, got, len(got))
		}
	}
}

func TestALongLineReachesATerminalUnbroken(t *testing.T) {
	for padding := 4090; padding < 4100; padding++ {
		for _, end := range []string{"", strings.Repeat("é€😀", 2000)} {
			line := strings.Repeat("x", padding) + end
			if got := printed(t, line+"\r\n", "", true); got != line+"\n" {
				t.Errorf("a line of %d bytes is altered", len(line))
			}
		}
	}
}

func TestTextThatCantBeFetchedIsNoFailureToPrint(t *testing.T) {
	var b broker
	text := task.Text{Long: b.pack(t, file(tree.OnlyFile, "lost"))}
	b.chunks.Clear()
	for _, isTagged := range []bool{false, true} {
		var shown strings.Builder
		p := &Printer{get: b.get, out: bufio.NewWriter(&shown)}
		if err := p.Print(t.Context(), text, "7", isTagged); !errors.Is(err, ErrLost) || p.Err() != nil {
			t.Errorf("tagged %v: got %v, and the printer has %v", isTagged, err, p.Err())
		}
	}
}
