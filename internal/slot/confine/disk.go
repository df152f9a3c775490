package confine

import (
	"io/fs"
	"math"
	"os"

	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/task"
	"github.com/javelin/javelin/internal/storage/tree"
)

const (
	// MountPoint is the mode of the empty file that lies under an input. No task has a use for it.
	MountPoint = fs.ModeSticky
	// MaxDepth bounds the folders within folders that a task makes.
	MaxDepth = 256
	// tooMuch is over any limit, and far from overflowing.
	tooMuch = math.MaxInt64 / 4
)

// Usage is what is in a file or a folder.
type Usage struct {
	// Disk counts a file's holes too. It is over any limit if there are too many files, or they are too deep.
	Disk    int64
	Entries int
	// Modified is the time of the latest change, in Unix nanoseconds.
	Modified int64
}

// UsageOf follows no link. It leaves out what it can't read, since files come and go meanwhile.
func UsageOf(root *os.Root, name string) (u Usage) {
	u.add(root, name, 0)
	return u
}

func (u *Usage) add(root *os.Root, name string, depth int) {
	info, err := root.Lstat(name)
	if err != nil || info.Mode() == MountPoint {
		return
	}
	u.Entries++
	u.Modified = max(u.Modified, info.ModTime().UnixNano())
	u.Disk = min(u.Disk+min(info.Size(), tooMuch)+task.EntryCost, tooMuch)
	if u.Entries > limit.ScratchEntries || depth > MaxDepth {
		u.Disk = tooMuch
	}
	if !info.IsDir() {
		return
	}
	folder, err := root.OpenRoot(name)
	if err != nil {
		return
	}
	defer folder.Close()
	names, _ := tree.List(folder, ".")
	for _, inner := range names {
		if u.Disk < tooMuch {
			u.add(folder, inner, depth+1)
		}
	}
}
