//go:build !javelin_guest

package guest

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"github.com/javelin/javelin/internal/protocol/plain"
)

// Carried returns the present values of the carried variables, in the order of their names.
func Carried() ([]Flag, error) {
	carried.Lock()
	defer carried.Unlock()
	var flags []Flag
	slices.SortFunc(carried.variables, func(a, b variable) int { return strings.Compare(a.name, b.name) })
	for i, v := range carried.variables {
		if i > 0 && carried.variables[i-1].name == v.name {
			return nil, fmt.Errorf("client.Carry got the name %q twice; give each variable its own", v.name)
		}
		var encoded bytes.Buffer
		if err := v.encode(&encoded); err != nil {
			return nil, fmt.Errorf("the carried variable %q: %w", v.name, err)
		}
		if text := encoded.String(); plain.HideInvites(text) != text {
			return nil, fmt.Errorf("the carried variable %q holds an invite, which hosts could read; tag that field `cbor:\"-\"`", v.name)
		}
		flags = append(flags, Flag{Name: carriedPrefix + v.name, Value: base64.StdEncoding.EncodeToString(encoded.Bytes())})
	}
	return flags, nil
}
