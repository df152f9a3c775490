package guest

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"strings"
	"sync"

	"github.com/javelin/javelin/internal/protocol/codec"
)

// A carried variable travels as a Flag, which every host passes on. No real flag's name can have this prefix.
const carriedPrefix = "="

// variable is one that the program has given to client.Carry.
type variable struct {
	name   string
	encode func(*bytes.Buffer) error
	decode func([]byte) error
}

// carried is global because client.Carry is.
var carried struct {
	sync.Mutex
	variables []variable
}

// Carry records a variable. An error waits for the first job.
func Carry[T any](name string, pointer *T) {
	encode := func(buf *bytes.Buffer) error {
		values, err := codec.Cached[T]()
		if err != nil {
			return err
		}
		return values.Append(buf, pointer)
	}
	decode := func(encoded []byte) error {
		values, err := codec.Cached[T]()
		if err != nil {
			return err
		}
		var value T
		_, err = values.Next(encoded, &value)
		*pointer = value
		return err
	}
	carried.Lock()
	defer carried.Unlock()
	carried.variables = append(carried.variables, variable{name, encode, decode})
}

// IsCarried reports whether a flag holds a carried variable.
func IsCarried(f Flag) bool { return strings.HasPrefix(f.Name, carriedPrefix) }

// NameOf returns the name that the program gave a flag or a carried variable.
func NameOf(f Flag) string { return strings.TrimPrefix(f.Name, carriedPrefix) }

func setCarried(f Flag) error {
	carried.Lock()
	defer carried.Unlock()
	name := NameOf(f)
	for _, v := range carried.variables {
		if v.name != name {
			continue
		}
		encoded, err := base64.StdEncoding.DecodeString(f.Value)
		if err == nil {
			err = v.decode(encoded)
		}
		if err != nil {
			return fmt.Errorf("the carried variable %q can't be set in a slot: %w", name, err)
		}
		return nil
	}
	return fmt.Errorf("slots don't know the carried variable %q; call client.Carry before client.Serve or client.Main", name)
}
