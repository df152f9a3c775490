package ranks

import (
	"encoding/binary"

	"github.com/cespare/xxhash/v2"
)

// Digest is stored with a prelude, so what goes into it must not change.
func Digest(name string, parts [][]byte, numbers ...int) uint64 {
	d := xxhash.New()
	buf := append(make([]byte, 0, 128), name...)
	for _, n := range numbers {
		buf = binary.AppendVarint(buf, int64(n))
	}
	for _, part := range parts {
		buf = binary.AppendVarint(buf, int64(len(part)))
	}
	_, _ = d.Write(buf) // it never fails
	for _, part := range parts {
		_, _ = d.Write(part)
	}
	return d.Sum64()
}

// DigestOf is the same for two calls if they have the same effects.
func DigestOf(c *Call) uint64 {
	if c.Digest != 0 {
		return c.Digest
	}
	numbers := append([]int{int(c.Kind), c.Group, c.Root, c.To, c.Tag, c.From, c.FromTag, c.Colour, c.Key}, c.Counts...)
	for _, p := range c.Patterns {
		numbers = append(numbers, p.Group, p.From, p.Tag)
	}
	return Digest(c.Name+" "+c.Type, c.Parts, numbers...)
}
