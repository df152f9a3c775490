package bare_test

import (
	"bytes"
	"io"
	"os"
	"testing"

	"github.com/javelin/javelin/internal/transport/bare"
)

func TestMoreThanAPipeHoldsArrivesWhole(t *testing.T) {
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	sent := bytes.Repeat([]byte("0123456"), 300_000)
	written := make(chan error, 1)
	go func() {
		defer writer.Close()
		_, err := bare.Wrap(writer).Write(sent)
		written <- err
	}()
	got, err := io.ReadAll(bare.Wrap(reader))
	if writeErr := <-written; err != nil || writeErr != nil || !bytes.Equal(got, sent) {
		t.Errorf("got %d of %d bytes: %v, %v", len(got), len(sent), err, writeErr)
	}
}
