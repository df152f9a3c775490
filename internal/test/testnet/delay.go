package testnet

import (
	"bytes"
	"io"
	"time"
)

// delayed is io.Copy over a long link of any bandwidth.
func delayed(to io.WriteCloser, from io.Reader, delay time.Duration) {
	type packet struct {
		data []byte
		due  time.Time
	}
	inFlight := make(chan packet, 1024)
	go func() {
		defer close(inFlight)
		buf := make([]byte, 64<<10)
		for {
			n, err := from.Read(buf)
			inFlight <- packet{data: bytes.Clone(buf[:n]), due: time.Now().Add(delay)}
			if err != nil {
				return
			}
		}
	}()
	for p := range inFlight {
		time.Sleep(time.Until(p.due))
		if _, err := to.Write(p.data); err != nil {
			_ = to.Close() // which ends the other direction, and so this one's reader
		}
	}
}
