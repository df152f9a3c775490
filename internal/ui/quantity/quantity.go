// Package quantity reads the sizes and percentages that people give as flags.
package quantity

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

// Size is a flag's number of bytes, within bounds.
type Size struct {
	Bytes       *int64
	Least, Most int64
}

// NewSize sets bytes to its usual value.
func NewSize(bytes *int64, usual, least, most int64) Size {
	*bytes = usual
	return Size{bytes, least, most}
}

func (s Size) String() string { return Bytes(*s.Bytes) }

// Type names the kind of value in help.
func (Size) Type() string { return "size" }

// Set takes a number with a unit.
func (s Size) Set(text string) error {
	bytes, err := humanize.ParseBytes(text)
	// The library drops commas, which would make 1,5GB ten times what half the world means by it.
	if err != nil || strings.Contains(text, ",") || bytes < uint64(s.Least) || bytes > uint64(s.Most) {
		return fmt.Errorf("give a size of %s to %s, such as 512MiB or 1.5GiB", Bytes(s.Least), Bytes(s.Most))
	}
	*s.Bytes = int64(bytes)
	return nil
}

// Bytes prints a size for a person.
func Bytes(n int64) string { return humanize.IBytes(uint64(max(n, 0))) }

// Percent reads a whole percentage, with or without its sign.
func Percent(text string, least int) (int, error) {
	n, err := strconv.Atoi(strings.TrimSpace(strings.TrimSuffix(strings.TrimSpace(text), "%")))
	if err != nil || n < least || n > 100 {
		return 0, fmt.Errorf("give a whole percentage of %d to 100, such as 25%%", least)
	}
	return n, nil
}
