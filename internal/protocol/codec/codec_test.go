package codec

import (
	"bytes"
	"flag"
	"math"
	"math/big"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/javelin/javelin/internal/protocol/limit"
)

func roundTrip[T any](t rapid.TB, value T) (arrived T) {
	t.Helper()
	c, err := New[T]()
	var buf bytes.Buffer
	if err == nil {
		err = c.Append(&buf, &value)
	}
	if err == nil {
		_, err = c.Next(buf.Bytes(), &arrived)
	}
	if err != nil {
		t.Fatal(err)
	}
	return arrived
}

type Base struct{ X int8 }

type mixed struct {
	Base
	Name, NAME string `json:",omitempty"`
	Bytes      []byte
	Grid       [2][3]uint16
	Lists      map[Base][]float32
	Maybe      *uint64
}

func TestValuesArriveAsSent(t *testing.T) {
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		_ = flag.Set("rapid.seed", "1")
	}
	rapid.Check(t, func(t *rapid.T) {
		sent := rapid.Make[mixed]().Draw(t, "value")
		if arrived := roundTrip(t, sent); !reflect.DeepEqual(sent, arrived) {
			t.Fatalf("%#v arrived as %#v", sent, arrived)
		}
	})
}

func TestAwkwardValuesArrive(t *testing.T) {
	for _, bits := range []uint64{0x7ff8000000000123, 1 << 63, 0x7ff0000000000000, 1} {
		if got := math.Float64bits(roundTrip(t, math.Float64frombits(bits))); got != bits {
			t.Errorf("the float %x arrived as %x", bits, got)
		}
	}
	now := time.Now()
	third := big.NewRat(1, 3)
	huge := new(big.Int).Lsh(big.NewInt(-3), 500)
	for name, arrived := range map[string]bool{
		"time":        roundTrip(t, now).Equal(now),
		"big.Rat":     roundTrip(t, third).Cmp(third) == 0,
		"big.Int":     roundTrip(t, huge).Cmp(huge) == 0,
		"marshaler":   roundTrip(t, netip.IPv6Loopback()) == netip.IPv6Loopback(),
		"not UTF-8":   roundTrip(t, "\xff\x00") == "\xff\x00",
		"nil slice":   roundTrip(t, []int(nil)) == nil,
		"empty slice": roundTrip(t, []int{}) != nil,
		"long slice":  len(roundTrip(t, make([]bool, 200_000))) == 200_000,
	} {
		if !arrived {
			t.Errorf("%s arrived changed", name)
		}
	}
}

func refusal[T any]() error {
	_, err := New[T]()
	return err
}

type (
	inner   struct{ secret int } //nolint:unused // the mistake under test
	outer   struct{ Rows []map[string]inner }
	stamped struct {
		time.Time
		N int
	}
	shadowed struct {
		Base
		X int
	}
	oneWay int
)

func (oneWay) MarshalText() ([]byte, error) { return nil, nil }

func TestRefusalsNameTheField(t *testing.T) {
	for want, err := range map[string]error{
		"codec.outer.Rows[i][k].secret can't be sent":       refusal[outer](),
		".V can't be sent to another machine: an interface": refusal[struct{ V any }](),
		"a func means nothing":                              refusal[struct{ F func() }](),
		"a chan means nothing":                              refusal[chan int](),
		"bytes.Buffer has unexported fields, which would arrive as zero; say how it travels": refusal[struct{ B *bytes.Buffer }](),
		"start its name with a capital": refusal[inner](),
		"lose its precision":            refusal[*big.Float](),
		"points to nil":                 refusal[*[]int](),
		"keys are pointers":             refusal[map[*int]bool](),
		"stamped.Time can't be sent":    refusal[stamped](),
		"same name as codec.shadowed":   refusal[shadowed](),
		"add the missing method":        refusal[oneWay](),
		"embedded pointer":              refusal[struct{ *Base }](),
		"would drop it": refusal[struct {
			A int `json:"-"`
		}](),
		"an empty value would change": refusal[struct {
			A []int `json:"a,omitempty"`
		}](),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if err := refusal[struct {
		Scratch func() `cbor:"-"`
	}](); err != nil {
		t.Errorf("a field marked to stay behind: %v", err)
	}
}

type chain struct{ Next *chain }

func TestDepthAndCycles(t *testing.T) {
	head := &chain{}
	tail := head
	for range maxDepth - 1 {
		head = &chain{head}
	}
	if !reflect.DeepEqual(roundTrip(t, head), head) {
		t.Error("a chain at the limit arrived changed")
	}
	tail.Next = head
	c, _ := New[*chain]()
	if err := c.Append(&bytes.Buffer{}, &head); err == nil || !strings.Contains(err.Error(), "cycle") {
		t.Errorf("a cycle: %v", err)
	}
}

func TestOneByteOverTheLimit(t *testing.T) {
	const header = 5
	c, _ := New[[]byte]()
	var buf bytes.Buffer
	if err := c.Append(&buf, new(make([]byte, limit.Value-header))); err != nil || buf.Len() != limit.Value {
		t.Fatalf("at the limit: %v, with %d bytes", err, buf.Len())
	}
	if err := c.Append(&buf, new(make([]byte, limit.Value-header+1))); err == nil || buf.Len() != limit.Value {
		t.Fatalf("over the limit: %v, with %d bytes", err, buf.Len())
	}
}
