package values

import (
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"testing"

	"github.com/fxamacker/cbor/v2"
)

func encode(t testing.TB, value any) []byte {
	t.Helper()
	encoded, err := cbor.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

type sample struct {
	Zeta  string
	Alpha struct{ Mass float64 }
}

func TestJSONLosesNothingAndActsOnNoTerminal(t *testing.T) {
	printer := NewPrinter([]string{"Zeta", "Alpha"})
	for want, value := range map[string]any{
		`{"Zeta":"\u001b[2J\u009b\n\"","Alpha":{"Mass":0}}`: sample{Zeta: "\x1b[2J\u009b\n\""},

		`18446744073709551615`:  uint64(math.MaxUint64),
		`36893488147419103232`:  new(big.Int).Lsh(big.NewInt(1), 65),
		`[0.1,"+Inf","NaN"]`:    []float64{0.1, math.Inf(1), math.NaN()},
		`{"1":"AQI=","2":null}`: map[int][]byte{1: {1, 2}, 2: nil},
	} {
		if got := string(printer.AppendJSON(nil, encode(t, value))); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestCellsAreFlatAndHoldNoFormula(t *testing.T) {
	printer := NewPrinter([]string{"Zeta", "Alpha"})
	for text, want := range map[string]string{"=1+2": "'=1+2", "@sum": "'@sum", "-x": "'-x", "-1.5": "-1.5", "a=b": "a=b", "": ""} {
		cells, err := printer.AppendCells(nil, "r", encode(t, sample{Zeta: text}))
		if got := fmt.Sprint(cells); got != "[{r.Zeta "+want+"} {r.Alpha.Mass 0}]" || err != nil {
			t.Errorf("%q: got %s, %v", text, got, err)
		}
	}
	list := encode(t, map[string][]int{"Path": {1}})
	if _, err := printer.AppendCells(nil, "r", list); fmt.Sprint(err) != "r.Path is a list or a complex number" {
		t.Errorf("got %v", err)
	}
	if got := fmt.Sprint(printer.AppendLabel(nil, "item", list)); got != `[{item {"Path":[1]}}]` {
		t.Error(got)
	}
}

func FuzzJSON(f *testing.F) {
	f.Add(encode(f, sample{Zeta: "\xff"}))
	f.Add(encode(f, map[[1]int]int{{1}: 2}))
	f.Add([]byte{0xc6, 0x9f})
	f.Fuzz(func(t *testing.T, encoded []byte) {
		if line := NewPrinter(nil).AppendJSON(nil, encoded); !json.Valid(line) {
			t.Errorf("%s is no JSON", line)
		}
	})
}
