package frame_test

import (
	"bytes"
	"errors"
	"io"
	"reflect"
	"testing"

	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/wire"
)

func sample(t testing.TB) (wire.FromHost, []byte) {
	t.Helper()
	msg := wire.FromHost{Job: "job", Report: &lease.Report{Seq: 7, Update: &lease.Update{Tree: []lease.Node{{Data: []byte("piece")}}}}}
	var buf bytes.Buffer
	if err := frame.Write(&buf, &msg); err != nil {
		t.Fatal(err)
	}
	return msg, buf.Bytes()
}

func TestACutFrameIsNeverACleanEnd(t *testing.T) {
	msg, data := sample(t)
	if got, err := frame.Read[wire.FromHost](bytes.NewReader(data), len(data)-frame.HeaderSize); err != nil || !reflect.DeepEqual(got, msg) {
		t.Fatalf("got %+v, %v", got, err)
	}
	for n := 1; n < len(data); n++ {
		if _, err := frame.Read[wire.FromHost](bytes.NewReader(data[:n]), 1000); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("cut at %d: %v", n, err)
		}
	}
}

func TestAnOversizedFrameIsRefusedByItsHeader(t *testing.T) {
	_, data := sample(t)
	if _, err := frame.Read[wire.FromHost](bytes.NewReader(data[:frame.HeaderSize]), len(data)-frame.HeaderSize-1); !errors.Is(err, frame.ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}

// FuzzRead checks that whatever is accepted can be passed on.
func FuzzRead(f *testing.F) {
	_, data := sample(f)
	f.Add(data)
	f.Add([]byte{0, 0, 0, 5, 0x9a, 0xff, 0xff, 0xff, 0xff})
	f.Fuzz(func(t *testing.T, data []byte) {
		msg, err := frame.Read[wire.FromHost](bytes.NewReader(data), 1<<16)
		if err != nil {
			return
		}
		var buf bytes.Buffer
		err = frame.Write(&buf, &msg)
		if err == nil {
			_, err = frame.Read[wire.FromHost](&buf, 1<<24)
		}
		if err != nil {
			t.Fatalf("%+v: %v", msg, err)
		}
	})
}
