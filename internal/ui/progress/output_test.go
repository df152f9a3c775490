package progress

import (
	"io"
	"testing"
	"testing/synctest"
	"time"
)

func TestAReaderThatHasStoppedHoldsTheDisplayUpOnlyUntilItIsHurried(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader, writer := io.Pipe()
		d := &Display{out: &output{file: writer}}
		began := time.Now()
		time.AfterFunc(time.Hour, d.Hurry)

		d.Print("first\n")
		d.Print("dropped\n")

		if waited := time.Since(began); waited < time.Hour || waited > time.Hour+patience {
			t.Errorf("it waited for %v", waited)
		}
		go func() {
			time.Sleep(time.Minute)
			d.Print("later\n")
			_ = writer.Close()
		}()
		if text, _ := io.ReadAll(reader); string(text) != "first\nlater\n" {
			t.Errorf("the reader got %q", text)
		}
	})
}
