package inputs

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/javelin/javelin/internal/protocol/limit"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func goOn(int64) error { return nil }

// randomFile is open at its start.
func randomFile(t *testing.T, size int) (*os.File, []byte) {
	t.Helper()
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data) // it can't fail
	path := filepath.Join(t.TempDir(), "input")
	check(t, os.WriteFile(path, data, 0o600))
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	check(t, err)
	t.Cleanup(func() { _ = file.Close() })
	return file, data
}

func TestTheRestOfAFileIsCutAsAStreamWouldBe(t *testing.T) {
	const skipped = 10
	for _, size := range []int{limit.Chunk, limit.Chunk + 1, 3 * limit.Chunk} {
		var in Inputs
		t.Cleanup(in.Close)
		file, data := randomFile(t, skipped+size)
		_, err := file.Seek(skipped, io.SeekStart)
		check(t, err)
		fromFile, err := in.Add(file, goOn)
		check(t, err)
		for _, chunk := range fromFile.Chunks {
			_, err := chunk.Read()
			check(t, err)
		}
		fromStream, err := in.Add(bytes.NewReader(data[skipped:]), goOn)
		check(t, err)
		if fromFile.Data != fromStream.Data || len(fromFile.Chunks) != len(fromStream.Chunks) {
			t.Errorf("%d bytes have another handle as a file than as a stream", size)
		}
		if _, err := file.Read(data); !errors.Is(err, io.EOF) {
			t.Errorf("the file of %d bytes was not left at its end: %v", size, err)
		}
	}
}

func TestAFileThatChangesIsNamed(t *testing.T) {
	var in Inputs
	t.Cleanup(in.Close)
	file, data := randomFile(t, 2*limit.Chunk)
	input, err := in.Add(file, goOn)
	check(t, err)
	_, err = file.WriteAt([]byte{^data[0]}, 0)
	check(t, err)
	if _, err := input.Chunks[0].Read(); err == nil || !strings.Contains(err.Error(), "input has changed") {
		t.Errorf("a changed chunk: %v", err)
	}

	file, _ = randomFile(t, 2*limit.Chunk)
	shrink := func(int64) error { return file.Truncate(limit.Chunk) }
	if _, err := in.Add(file, shrink); err == nil || !strings.Contains(err.Error(), "input shrank") {
		t.Errorf("a file that shrinks: %v", err)
	}
}
