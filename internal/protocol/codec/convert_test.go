package codec

import (
	"bytes"
	"container/list"
	"errors"
	"math"
	"reflect"
	"strings"
	"testing"
)

func TestComplexNumbersArriveBitForBit(t *testing.T) {
	type wave struct {
		Amplitudes []complex128
		Small      map[string]complex64
		Maybe      *complex128
	}
	sent := wave{[]complex128{1 + 2i, complex(math.Inf(-1), 1e-320)}, map[string]complex64{"a": 0.1 - 3i}, new(complex128)}
	if arrived := roundTrip(t, sent); !reflect.DeepEqual(arrived, sent) {
		t.Errorf("%v arrived as %v", sent, arrived)
	}
	const nan, minusZero = 0x7ff8000000000123, 1 << 63
	arrived := roundTrip(t, complex(math.Float64frombits(nan), math.Float64frombits(minusZero)))
	if math.Float64bits(real(arrived)) != nan || math.Float64bits(imag(arrived)) != minusZero {
		t.Errorf("a NaN and minus zero arrived as %v", arrived)
	}
}

func init() {
	Convert(func(l *list.List) (numbers []int, _ error) {
		for e := l.Front(); e != nil; e = e.Next() {
			if e.Value == nil {
				return nil, errors.New("an empty element")
			}
			numbers = append(numbers, e.Value.(int))
		}
		return numbers, nil
	}, func(numbers []int) (*list.List, error) {
		l := list.New()
		for _, n := range numbers {
			l.PushBack(n)
		}
		return l, nil
	})
}

type queues struct{ Full, Empty, None *list.List }

func TestAnotherPackagesTypeTravelsByItsCodec(t *testing.T) {
	sent := queues{Full: list.New(), Empty: list.New()}
	sent.Full.PushBack(7)
	arrived := roundTrip(t, sent)
	if arrived.Full.Front().Value != 7 || arrived.Empty.Len() != 0 || arrived.None != nil {
		t.Errorf("got %+v", arrived)
	}
}

func TestACodecsFailureNamesTheField(t *testing.T) {
	c, err := New[queues]()
	if err != nil {
		t.Fatal(err)
	}
	for want, element := range map[string]any{".Full: an empty element": nil, ".Full: its registered codec panicked": "no number"} {
		sent := queues{Full: list.New()}
		sent.Full.PushBack(element)
		if err := c.Append(new(bytes.Buffer), &sent); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
