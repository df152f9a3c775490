package codec

import (
	"bytes"
	"errors"
	"flag"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/fxamacker/cbor/v2"
	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"
)

func TestATimeKeepsItsInstantAndOffset(t *testing.T) {
	for _, sent := range []time.Time{
		time.Date(1900, 1, 1, 0, 0, 0, 0, time.FixedZone("Paris", 561)),
		time.Date(1880, 1, 1, 0, 0, 0, 7, time.FixedZone("New York", -17762)),
		time.Date(2026, 1, 1, 0, 0, 0, 999_999_999, time.FixedZone("", -60)),
		time.Date(2026, 1, 1, 0, 0, 0, 0, time.FixedZone("", 30*3600)),
		time.Date(-4000, 1, 1, 0, 0, 0, 0, time.UTC),
		time.Date(12000, 1, 1, 0, 0, 0, 0, time.UTC),
		time.Time{}.In(time.FixedZone("", 3600)),
		{},
	} {
		arrived := roundTrip(t, map[int][]*time.Time{1: {&sent}})[1][0]
		if arrived == nil {
			t.Fatalf("a pointer to %v arrived as nil", sent)
		}
		_, sentOffset := sent.Zone()
		if _, offset := arrived.Zone(); !arrived.Equal(sent) || offset != sentOffset {
			t.Errorf("%v arrived as %v", sent, arrived)
		}
	}
}

// level counts as zero at 1 too.
type level int

func (l level) IsZero() bool { return l <= 1 }

type omitting struct {
	Count *int  `json:",omitempty"`
	Level level `json:",omitzero"`
}

type walked struct {
	mixed
	omitting
	Address netip.Addr
	Days    [2]time.Time
	Parts   []walked
	ByDay   map[time.Time]*omitting
}

func TestWalkedValuesArriveAsSent(t *testing.T) {
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		_ = flag.Set("rapid.seed", "1")
	}
	rapid.Check(t, func(t *rapid.T) {
		day := time.Unix(rapid.Int64Range(0, 1<<32).Draw(t, "day"), 0).UTC()
		sent := walked{
			mixed:    rapid.Make[mixed]().Draw(t, "mixed"),
			omitting: omitting{Count: new(0), Level: 1},
			Address:  netip.IPv6Loopback(),
			Days:     [2]time.Time{day},
			Parts:    make([]walked, rapid.SampledFrom([]int{0, 23, 24, 256}).Draw(t, "parts")),
			ByDay:    map[time.Time]*omitting{{}: nil, day: new(rapid.Make[omitting]().Draw(t, "omitting"))},
		}
		if arrived := roundTrip(t, sent); !reflect.DeepEqual(sent, arrived) {
			t.Fatalf("%#v arrived as %#v", sent, arrived)
		}
	})
}

func TestHeadsAreTheLibrarys(t *testing.T) {
	for _, length := range []int{0, 23, 24, 255, 256, 65535, 65536} {
		text := strings.Repeat("x", length)
		var ours bytes.Buffer
		writeText(&ours, text)
		theirs, _ := cbor.Marshal(text)
		read, rest, err := readHead(theirs, majorText)
		if !bytes.Equal(ours.Bytes(), theirs) || read != length || len(rest) != length || err != nil {
			t.Errorf("%d: read as %d, %v", length, read, err)
		}
	}
}

func TestAZeroMatrixArrives(t *testing.T) {
	type fit struct {
		Unset, Set mat.Dense
		Pointed    *mat.Dense
	}
	arrived := roundTrip(t, fit{Set: *mat.NewDense(1, 2, []float64{3, 4}), Pointed: &mat.Dense{}})
	if !arrived.Unset.IsEmpty() || arrived.Set.At(0, 1) != 4 || arrived.Pointed == nil || !arrived.Pointed.IsEmpty() {
		t.Errorf("got %+v", arrived)
	}
}

// fussy can't be written at 1, or read at 2.
type fussy byte

func (f fussy) MarshalBinary() ([]byte, error) {
	if f == 1 {
		return nil, errors.New("unwritable")
	}
	return []byte{byte(f)}, nil
}

func (f *fussy) UnmarshalBinary(data []byte) error {
	if bytes.Equal(data, []byte{2}) {
		return errors.New("unreadable")
	}
	return nil
}

type nothing struct{ A, B int }

func (nothing) MarshalCBOR() ([]byte, error) { return []byte{null}, nil }
func (*nothing) UnmarshalCBOR([]byte) error  { return nil }

type awkward struct {
	Rows    []struct{ Cell fussy }
	Nothing *nothing
	Seen    map[time.Time]bool
}

func TestAValueThatCantTravelNamesItsField(t *testing.T) {
	noon := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	for want, value := range map[string]awkward{
		"codec.awkward.Rows[1].Cell: unwritable": {Rows: []struct{ Cell fussy }{{0}, {1}}},
		"codec.awkward.Rows[0].Cell: unreadable": {Rows: []struct{ Cell fussy }{{2}}},
		"codec.awkward.Nothing: it points to":    {Nothing: &nothing{}},
		"codec.awkward.Seen: two of its keys":    {Seen: map[time.Time]bool{noon: true, noon.In(time.FixedZone("GMT", 0)): false}},
	} {
		c, _ := New[awkward]()
		var buf bytes.Buffer
		err := c.Append(&buf, &value)
		if err == nil {
			_, err = c.Next(buf.Bytes(), new(awkward))
		}
		if err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestKeysThatAreOneNumberAreRefused(t *testing.T) {
	err := refusal[struct {
		A int `cbor:"1,keyasint"`
		B int `cbor:"01,keyasint"`
	}]()
	if err == nil || !strings.Contains(err.Error(), ".B can't be sent to another machine: it has the same name as") {
		t.Errorf("got %v", err)
	}
}

func FuzzWalker(f *testing.F) {
	c, _ := New[walked]()
	var seed bytes.Buffer
	_ = c.Append(&seed, &walked{Parts: []walked{{}}, ByDay: map[time.Time]*omitting{{}: {}}})
	f.Add(seed.Bytes())
	f.Fuzz(func(t *testing.T, data []byte) {
		if rest, err := c.Next(data, new(walked)); err == nil && (len(rest) >= len(data) || !bytes.HasSuffix(data, rest)) {
			t.Errorf("%x left %x", data, rest)
		}
	})
}
