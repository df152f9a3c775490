package main

import (
	"fmt"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/javelin/javelin/internal/limit"
)

// size is a flag's number of bytes.
type size struct {
	bytes       *int64
	least, most int64
}

func sizeFlag(cmd *cobra.Command, bytes *int64, name string, usual, least, most int64, usage string) {
	*bytes = usual
	cmd.Flags().Var(size{bytes, least, most}, name, usage)
}

func (s size) String() string { return humanize.IBytes(uint64(*s.bytes)) }
func (size) Type() string     { return "size" }

func (s size) Set(text string) error {
	bytes, err := humanize.ParseBytes(text)
	if err != nil || bytes < uint64(s.least) || bytes > uint64(s.most) {
		return fmt.Errorf("give a size of %s to %s, such as 512MiB or 4GiB", limit.MiB(s.least), humanize.IBytes(uint64(s.most)))
	}
	*s.bytes = int64(bytes)
	return nil
}

// The bounds of --data-disk. The least has room for the chunks that travel at once.
const minDisk, maxDisk = 32 << 20, 1 << 50
