package guest

import (
	"bytes"
	"context"
	"testing"
)

type word struct{ Text string }

func (w word) Do(context.Context) ([]int, error) { return []int{len(w.Text)}, nil }

// FuzzResult feeds a client what a host could send. Whatever it accepts must be a value that can be sent.
func FuzzResult(f *testing.F) {
	kind, err := NewKind[word]()
	if err != nil {
		f.Fatal(err)
	}
	var value bytes.Buffer
	_ = kind.Results.Append(&value, &[]int{1, 2})
	valid, _ := encodeSegment(segment{Frames: []shape{{Done: 1}}, Saved: []byte("state")}, value.Bytes())
	if got, err := kind.Result(valid); err != nil || len(got) != 2 {
		f.Fatalf("got %v, %v", got, err)
	}
	work, _, _ := kind.Batch([]word{{"a"}, {"b"}}, 0, 2)
	f.Add(valid)
	f.Add(work)
	f.Fuzz(func(t *testing.T, data []byte) {
		result, resultErr := kind.Result(data)
		_, output, rest, outputErr := kind.Output(data, Map)
		if outputErr == nil && len(rest) >= len(data) {
			t.Fatal("an output took no bytes, so a client would loop for ever")
		}
		if resultErr != nil {
			result = output
		}
		if err := kind.Results.Append(&bytes.Buffer{}, &result); err != nil {
			t.Fatal(err)
		}
	})
}
