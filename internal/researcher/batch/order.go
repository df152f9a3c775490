package batch

import (
	"fmt"

	"github.com/javelin/javelin/internal/kept"
	"github.com/javelin/javelin/internal/protocol/task"
	"github.com/javelin/javelin/internal/researcher/clientdir"
)

// printed is a task's standard output, before it is fetched.
type printed struct {
	_      struct{} `cbor:",toarray"`
	Number int
	Head   task.Head
	Text   task.Text
}

// order holds back what tasks have printed until it is their turn. One slow task may hold up all
// that follow, so those wait in a scratch file.
type order struct {
	next    int
	waiting map[int]stretch
	file    kept.File
	size    int64
}

type stretch struct {
	offset int64
	size   int
}

// add passes on the texts that have become due.
func (o *order) add(p *printed, due func(*printed)) error {
	if p.Number != o.next {
		return o.hold(p)
	}
	due(p)
	for o.next++; ; o.next++ {
		place, isWaiting := o.waiting[o.next]
		if !isWaiting {
			break
		}
		delete(o.waiting, o.next)
		data := make([]byte, place.size)
		if _, err := o.file.ReadAt(data, place.offset); err != nil {
			return errScratch(err)
		}
		held, err := task.Decode[printed](data)
		if err != nil {
			return errScratch(err)
		}
		due(&held)
	}
	if len(o.waiting) == 0 {
		o.size = 0
	}
	return nil
}

func (o *order) hold(p *printed) (err error) {
	if o.file == nil {
		o.waiting = map[int]stretch{}
		o.file, err = clientdir.ScratchFile()
		if err != nil {
			return errScratch(err)
		}
	}
	data := task.Encode(p)
	if _, err := o.file.WriteAt(data, o.size); err != nil {
		return errScratch(err)
	}
	o.waiting[p.Number] = stretch{o.size, len(data)}
	o.size += int64(len(data))
	return nil
}

func errScratch(cause error) error {
	return fmt.Errorf("the scratch file for --keep-order: %w; make room there, or set TMPDIR to a larger folder", cause)
}

func (o *order) close() {
	if o != nil && o.file != nil {
		_ = o.file.Close() // nothing in it is needed
	}
}
