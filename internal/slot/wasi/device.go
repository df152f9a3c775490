package wasi

import (
	"crypto/rand"
	"io"
	"io/fs"
	"strings"

	wasisys "github.com/tetratelabs/wazero/experimental/sys"
	"github.com/tetratelabs/wazero/sys"
)

// device is one of the files in /dev that programs are often given in place of a plain one.
type device struct {
	wasisys.UnimplementedFile
	// Either is nil if the device can't do that.
	reader io.Reader
	writer io.Writer
}

// deviceStat isn't a character device's, which wasi-libc would take for a terminal.
var deviceStat = sys.Stat_t{Mode: fs.ModeDevice | 0o666, Nlink: 1}

var devices = map[string]func(*run) device{
	"/dev/null":    func(*run) device { return device{reader: strings.NewReader(""), writer: io.Discard} },
	"/dev/urandom": func(*run) device { return device{reader: rand.Reader} },
	"/dev/stdin":   func(t *run) device { return device{reader: t.stdin} },
	"/dev/stdout":  func(t *run) device { return device{writer: printer{run: t}} },
	"/dev/stderr":  func(t *run) device { return device{writer: printer{run: t, isStderr: true}} },
}

func isDevice(name string) bool { return devices[name] != nil }

func (d device) Read(buf []byte) (int, wasisys.Errno) {
	if d.reader == nil {
		return 0, wasisys.EBADF
	}
	n, err := d.reader.Read(buf)
	return n, errno(err)
}

func (d device) Write(buf []byte) (int, wasisys.Errno) {
	if d.writer == nil {
		return 0, wasisys.EBADF
	}
	n, err := d.writer.Write(buf)
	return n, errno(err)
}

func (device) Stat() (sys.Stat_t, wasisys.Errno) { return deviceStat, 0 }
func (device) IsDir() (bool, wasisys.Errno)      { return false, 0 }
