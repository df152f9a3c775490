package resource_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/work"
	"github.com/javelin/javelin/work/resource"
	"github.com/javelin/javelin/work/worktest"
)

func TestDataReadsBackAtAnyOffset(t *testing.T) {
	ctx := worktest.Context(t.Context())
	random := rand.New(rand.NewPCG(1, 1))
	for _, size := range []int{0, 1, 64, limit.Chunk - 1, limit.Chunk, limit.Chunk + 1, 3 * limit.Chunk} {
		content := make([]byte, size)
		_, _ = rand.NewChaCha8([32]byte{}).Read(content)
		d, err := resource.Upload(ctx, iotest.HalfReader(iotest.DataErrReader(bytes.NewReader(content))))
		if again, _ := resource.Upload(ctx, bytes.NewReader(content)); err != nil || d != again || d.Size != int64(size) {
			t.Fatal(d, again, err)
		}
		for range 30 {
			offset := random.IntN(size + 1)
			got := make([]byte, 1+random.IntN(size+1))
			n, err := d.Open(ctx).ReadAt(got, int64(offset))
			if want := content[offset:min(size, offset+len(got))]; !bytes.Equal(got[:n], want) || (n < len(got)) != errors.Is(err, io.EOF) {
				t.Fatalf("%d bytes at %d of %d: got %d, %v", len(got), offset, size, n, err)
			}
		}
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestMistakesWithData(t *testing.T) {
	ctx := worktest.Context(t.Context())
	_, err := resource.Upload(t.Context(), strings.NewReader("a"))
	wantError(t, err, "this context has no network")
	_, err = resource.Upload(ctx, iotest.ErrReader(io.ErrUnexpectedEOF))
	wantError(t, err, "unexpected EOF")
	d, _ := resource.Upload(ctx, strings.NewReader("abc"))
	d.Size++
	_, err = io.ReadAll(d.Open(ctx))
	wantError(t, err, "handle is damaged")
}

func TestDecodeKeepsOnlyWholeValues(t *testing.T) {
	ctx, calls := worktest.Context(t.Context()), 0
	careless := func(r *io.SectionReader) (string, error) {
		calls++
		text, _ := io.ReadAll(r)
		return string(text), nil
	}
	content := t.TempDir() // new to this process, however often the test runs
	d, _ := resource.Upload(ctx, strings.NewReader(content))
	_, err := resource.Decode(worktest.Context(t.Context()), d, careless)
	wantError(t, err, "it wasn't uploaded with this context")
	for range 3 {
		if text, err := resource.Decode(ctx, d, careless); text != content || calls != 2 {
			t.Errorf("got %q, %v after %d calls", text, err, calls)
		}
	}
}

func TestDecodeTellsClosuresApart(t *testing.T) {
	ctx := worktest.Context(t.Context())
	d, _ := resource.Upload(ctx, strings.NewReader("abc"))
	for i := range 3 {
		if got, err := resource.Decode(ctx, d, func(*io.SectionReader) (int, error) { return i, nil }); got != i {
			t.Errorf("closure %d gave %d, %v", i, got, err)
		}
	}
}

const (
	words = resource.Value[map[string]int]("words")
	slots = resource.Array[int]("slots")
	best  = resource.Bound[string]("best")
)

// Step is a leaf that does what its name says.
type Step string

func (s Step) Split(ctx context.Context) (_ []Step, err error) {
	if s == "lock in Split" {
		_, err = words.Lock(ctx)
	}
	return nil, err
}

func (s Step) Do(ctx context.Context) (n int, err error) {
	switch s {
	case "past the end":
		return slots.Get(ctx, 2)
	case "wrong kind":
		return resource.Value[int](slots).Get(ctx)
	case "save":
		_, err = slots.Lock(ctx, 0)
		return 0, errors.Join(err, work.Save(ctx, 1))
	case "NaN":
		return 0, best.Improve(ctx, math.NaN(), "")
	case "long answer":
		return 0, best.Improve(ctx, 0, strings.Repeat("x", limit.Answer))
	}
	counts, err := words.Lock(ctx)
	if err != nil {
		return 0, err
	}
	(*counts)[string(s)]++
	last, err := slots.Lock(ctx, len(s)%2)
	if err != nil {
		return 0, err
	}
	*last = len(s) - 1
	n, err = slots.Get(ctx, len(s)%2) // a leaf sees its own change
	return n, errors.Join(err, best.Improve(ctx, float64(len(s)), string(s)))
}

func TestTheClientGetsTheLastValues(t *testing.T) {
	counts := map[string]int{"old": 1}
	pair := []int{7, 7}
	score := math.Inf(1)
	shortest := ""
	got, err := worktest.Map(t.Context(), []Step{"four", "a", "four", "b"}, words.Bind(&counts), slots.Bind(pair), best.Min(&score, &shortest))
	if all := fmt.Sprint(got, counts, pair, score, " ", shortest, " ", err); all != "[3 0 3 0] map[a:1 b:1 four:2 old:1] [3 0] 1 a <nil>" {
		t.Error(all)
	}
}

func TestMistakesWithNamedResources(t *testing.T) {
	for step, want := range map[Step]string{
		"lock in Split": "only Do may lock it",
		"past the end":  `"slots" has 2 elements, so there is no element 2`,
		"wrong kind":    `"slots" is a resource.Array[int], not a resource.Value`,
		"save":          "lock after the last Save",
		"NaN":           "the score is NaN",
		"long answer":   "over the limit of 1 MiB",
	} {
		_, err := worktest.Each(t.Context(), step, words.Bind(new(map[string]int)), slots.Bind([]int{0, 0}), best.Min(new(9.0), new("")))
		wantError(t, err, want)
	}
	for want, bindings := range map[string][]resource.Binding{
		"two of that name": {slots.Bind(nil), slots.Bind(nil)},
		"nil pointer":      {words.Bind(nil)},
		"its score is NaN": {best.Max(new(math.NaN()), new(""))},
		"1 to 64 bytes":    {resource.Value[int]("").Bind(new(0))},
		"func":             {resource.Value[func()]("f").Bind(new(func() {}))},
	} {
		_, err := worktest.Each(t.Context(), Step("a"), bindings...)
		wantError(t, err, want)
	}
	_, err := words.Get(t.Context())
	wantError(t, err, "only for pieces")
}
