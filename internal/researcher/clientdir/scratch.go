package clientdir

import (
	"errors"
	"os"

	"github.com/javelin/javelin/internal/kept"
)

// ScratchFile makes a temporary file for a catalogue of results. Where the system allows, it has no name
// from the start, so that not even a program that is killed leaves it behind.
func ScratchFile() (kept.File, error) {
	file, err := os.CreateTemp("", "javelin-results-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return namedScratch{file}, nil
	}
	return file, nil
}

type namedScratch struct{ *os.File }

func (s namedScratch) Close() error { return errors.Join(s.File.Close(), os.Remove(s.Name())) }
