package guest

import (
	"bufio"
	"bytes"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/javelin/javelin/internal/protocol/mail"
	"github.com/javelin/javelin/internal/slot/ranks"
	"github.com/javelin/javelin/internal/slot/shared"
)

func TestLargeBodiesCrossInTheSharedMemoryWhileItHasRoom(t *testing.T) {
	path := filepath.Join(t.TempDir(), "memory")
	if err := os.WriteFile(path, make([]byte, shared.Size), 0o600); err != nil {
		t.Fatal(err)
	}
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	hosts, guests := shared.MapAsHost(int(file.Fd())), shared.MapAsGuest(int(file.Fd()))
	defer hosts.Close()
	defer guests.Close()

	var calls []ranks.Call
	for i := range 10 {
		packet := mail.Packet{From: 7, To: 8, Head: []byte{1}, Body: bytes.Repeat([]byte{byte(i)}, mail.MaxBody), ByHome: i%2 == 0}
		calls = append(calls, packet.Call())
	}
	sent := briefCall(calls...)
	var pipe bytes.Buffer
	if err := AppendCall(&pipe, sent, guests); err != nil {
		t.Fatal(err)
	}
	if inPipe := pipe.Len() / mail.MaxBody; inPipe != 3 {
		t.Errorf("%d of 10 bodies are in the pipe, and a lane holds 7", inPipe)
	}
	if _, err := ReadCall(bufio.NewReader(bytes.NewReader(pipe.Bytes())), nil); err == nil {
		t.Error("a host that shares no memory took the call")
	}
	sent.Post().Shares = true
	got, err := ReadCall(bufio.NewReader(&pipe), hosts)
	if err != nil || !reflect.DeepEqual(&got, sent) {
		t.Errorf("the call has changed: %v", err)
	}
}
