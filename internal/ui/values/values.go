// Package values shows researchers' encoded values without their types: as JSON, and as rows of a table.
package values

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/fxamacker/cbor/v2"

	"github.com/javelin/javelin/internal/protocol/codec"
)

// Printer shows values of some types.
type Printer struct {
	// ranks has the place of each field's name in the order of declaring.
	ranks map[string]int
}

// NewPrinter returns one that puts fields in this order, and any others after them.
func NewPrinter(fields []string) *Printer {
	p := &Printer{ranks: map[string]int{}}
	for _, name := range fields {
		if p.ranks[name] == 0 {
			p.ranks[name] = len(p.ranks) + 1
		}
	}
	return p
}

// decode returns the library's plain form of a value. One that has none, such as a map whose keys
// are structs, becomes a text in CBOR's diagnostic notation.
func decode(encoded []byte) any {
	value, err := codec.Untyped(encoded)
	if err == nil {
		return value
	}
	text, err := cbor.Diagnose(encoded)
	if err != nil {
		return fmt.Sprintf("(%d bytes that can't be read)", len(encoded))
	}
	return text
}

// member is a field of a struct, or an entry of a map.
type member struct {
	name  string
	value any
}

func (p *Printer) membersOf(object map[any]any) (members []member) {
	for key, value := range object {
		name, _ := scalar(key)
		members = append(members, member{name, value})
	}
	rank := func(m member) int { return cmp.Or(p.ranks[m.name], math.MaxInt) }
	slices.SortFunc(members, func(a, b member) int { return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.name, b.name)) })
	return members
}

// scalar returns the text of a value that has no parts, and whether JSON has a bare word for it.
func scalar(value any) (text string, isBare bool) {
	switch v := value.(type) {
	case nil:
		return "null", true
	case string:
		return v, false
	case bool, int64, uint64:
		return fmt.Sprint(v), true
	case big.Int:
		return v.String(), true
	case float64:
		number, err := json.Marshal(v)
		if err != nil { // it is infinite, or no number
			return strconv.FormatFloat(v, 'g', -1, 64), false
		}
		return string(number), true
	case []byte:
		return base64.StdEncoding.EncodeToString(v), false
	case cbor.ByteString:
		return base64.StdEncoding.EncodeToString(v.Bytes()), false
	case time.Time:
		return v.Format(time.RFC3339Nano), false
	}
	return fmt.Sprint(value), false
}

// AppendJSON adds an encoded value, on one line.
func (p *Printer) AppendJSON(to, encoded []byte) []byte { return p.appendJSON(to, decode(encoded)) }

func (p *Printer) appendJSON(to []byte, value any) []byte {
	switch v := value.(type) {
	case []any:
		to = append(to, '[')
		for i, element := range v {
			if i > 0 {
				to = append(to, ',')
			}
			to = p.appendJSON(to, element)
		}
		return append(to, ']')
	case map[any]any:
		to = append(to, '{')
		for i, m := range p.membersOf(v) {
			if i > 0 {
				to = append(to, ',')
			}
			to = append(AppendString(to, m.name), ':')
			to = p.appendJSON(to, m.value)
		}
		return append(to, '}')
	}
	text, isBare := scalar(value)
	if isBare {
		return append(to, text...)
	}
	return AppendString(to, text)
}

// AppendString adds a text as JSON. Unlike package json, it escapes all that could act on a terminal.
func AppendString(to []byte, text string) []byte {
	to = append(to, '"')
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			to = append(to, '\\', byte(r))
		case r == '\n':
			to = append(to, `\n`...)
		case unicode.In(r, unicode.Cc, unicode.Bidi_Control):
			to = fmt.Appendf(to, `\u%04x`, r)
		default:
			to = utf8.AppendRune(to, r)
		}
	}
	return append(to, '"')
}
