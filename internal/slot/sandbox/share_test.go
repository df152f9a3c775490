//go:build linux && (amd64 || arm64)

package sandbox

import (
	"errors"
	"syscall"
	"testing"

	"github.com/javelin/javelin/internal/slot/shared"
)

func TestTheSharedMemoryKeepsItsSize(t *testing.T) {
	memory, file := shareMemory()
	if memory == nil {
		t.Fatal("no memory is shared")
	}
	defer memory.Close()
	defer file.Close()
	if _, err := file.WriteAt([]byte{1}, shared.Size); !errors.Is(err, syscall.EPERM) {
		t.Errorf("writing past its end: %v", err)
	}
	if err := file.Truncate(0); !errors.Is(err, syscall.EPERM) {
		t.Errorf("cutting it short: %v", err)
	}
}
