// Package bare reads and writes pipes and sockets without telling the Go runtime of each system call.
//
// A call that it is told of wakes its monitor, which then polls every 20 µs for a while. In a process that sleeps between
// small messages, that costs as much as the messages do. A call that can't block needs no monitor.
package bare

import (
	"io"
	"syscall"
)

// File is a pipe or a socket that the runtime polls.
type File interface {
	io.ReadWriter
	syscall.Conn
}
