package kept

import (
	"fmt"

	"github.com/fxamacker/cbor/v2"
)

// An item of up to wholeLabel bytes is its own label. A larger one keeps those of its fields that are within smallField.
const (
	wholeLabel = 1 << 10
	smallField = 256
)

// Label returns what is kept of an encoded item, to show it by. It is encoded as the item is.
func Label(item []byte) []byte {
	if len(item) <= wholeLabel {
		return item
	}
	var fields map[string]cbor.RawMessage
	if err := cbor.Unmarshal(item, &fields); err != nil {
		return elided(item) // it is no struct
	}
	for name, value := range fields {
		if len(value) > smallField {
			fields[name] = elided(value)
		}
	}
	label, err := cbor.Marshal(fields)
	if err != nil || len(label) > 4*wholeLabel {
		return elided(item)
	}
	return label
}

func elided(value []byte) []byte {
	text, _ := cbor.Marshal(fmt.Sprintf("(%d bytes)", len(value))) // a string always encodes
	return text
}
