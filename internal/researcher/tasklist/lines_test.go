package tasklist

import (
	"io"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"

	"golang.org/x/text/encoding/unicode"
)

// asSaved returns a text in the forms that editors and spreadsheets save it in.
func asSaved(t *testing.T, text string) map[string]string {
	t.Helper()
	windows := strings.ReplaceAll(text, "\n", "\r\n")
	utf16 := func(order unicode.Endianness) string {
		encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(windows)
		must(t, err)
		return encoded
	}
	return map[string]string{
		"clean":                   text,
		"with no last line end":   strings.TrimSuffix(text, "\n"),
		"with blank lines":        "\n" + strings.ReplaceAll(text, "\n", "\n \n\n"),
		"on Windows":              windows,
		"by Python on Windows":    strings.ReplaceAll(text, "\n", "\r\r\n"),
		"on an old Mac":           strings.ReplaceAll(text, "\n", "\r"),
		"with mixed line ends":    strings.Replace(text, "\n", "\r", 1),
		"with a byte order mark":  byteOrderMark + windows,
		"in little-endian UTF-16": utf16(unicode.LittleEndian),
		"in big-endian UTF-16":    utf16(unicode.BigEndian),
	}
}

func TestLinesAreTheSameHoweverTheyAreSaved(t *testing.T) {
	forms := asSaved(t, "a b\nbéta\n12\n")
	forms["as two files joined"] = byteOrderMark + "a b\r\n" + byteOrderMark + "béta\r\n12\r\n"
	for form, text := range forms {
		t.Run(form, func(t *testing.T) {
			l, err := Open([]string{"::::", "-"}, "", iotest.OneByteReader(strings.NewReader(text)))
			must(t, err)
			defer l.Close()
			wantTasks(t, l, [][]string{{"a b"}, {"béta"}, {"12"}})
		})
	}
}

func TestALineIsOneValueWhateverIsInIt(t *testing.T) {
	l := openWords(t, "::::", save(t, "\xffLatin\xe9\n a\tb \n'$x' {} *\n:::\n"))
	wantTasks(t, l, [][]string{{"\xffLatin\xe9"}, {" a\tb "}, {"'$x' {} *"}, {":::"}})
}

func write(t *testing.T, to io.Writer, text string) {
	_, err := io.WriteString(to, text)
	if err != nil {
		t.Error(err)
	}
}

func TestAPipesFirstValueIsNotHeldBackByItsSecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		from, to := io.Pipe()
		p := startPipe(lines(from, "the pipe"), from)
		defer p.close()
		defer to.Close()
		write(t, to, "1\n")
		var got []string
		for value, err := range p.first() {
			must(t, err)
			got = append(got, value)
		}
		if !reflect.DeepEqual(got, []string{"1"}) || p.ended {
			t.Errorf("got %q, and the pipe has ended: %v", got, p.ended)
		}
	})
}

// slowList is `:::: - ::: a b`, with a pipe that has had no value so far.
func slowList(from io.ReadCloser) *List {
	slow := &source{name: "the pipe", width: 1, later: startPipe(lines(from, "the pipe"), from)}
	return &List{sources: []*source{slow, {width: 1, values: []string{"a", "b"}}}}
}

func TestASlowPipesValuesMakeTasksAsTheyCome(t *testing.T) {
	from, to := io.Pipe()
	l := slowList(from)
	defer l.Close()
	write(t, to, "1\n2\n")
	must(t, to.Close())
	want := [][]string{{"1", "a"}, {"1", "b"}, {"2", "a"}, {"2", "b"}}
	if got := collect(t, l.Later(nil)); !reflect.DeepEqual(got, want) || l.Empty() != "" {
		t.Errorf("got %q and the empty source %q, want %q", got, l.Empty(), want)
	}
}

func TestASlowPipeIsEmptyOnlyOnceItHasEnded(t *testing.T) {
	from, to := io.Pipe()
	l := slowList(from)
	defer l.Close()
	cancelled := make(chan struct{})
	close(cancelled)
	if got := collect(t, l.Later(cancelled)); got != nil || l.Empty() != "" {
		t.Errorf("an open pipe gave %q, and the empty source is %q", got, l.Empty())
	}
	must(t, to.Close())
	if got := collect(t, l.Later(nil)); got != nil || l.Empty() != "the pipe" {
		t.Errorf("a closed pipe gave %q, and the empty source is %q", got, l.Empty())
	}
}

func TestAFailureToReadASlowPipeIsPassedOn(t *testing.T) {
	l := slowList(io.NopCloser(iotest.ErrReader(io.ErrClosedPipe)))
	defer l.Close()
	var last error
	for _, err := range l.Later(nil) {
		last = err
	}
	wantError(t, last, "reading the pipe: io: read/write on closed pipe")
}
