package journal

import (
	"os"

	"golang.org/x/sys/unix"
)

const canPunchHoles = true

// punchHole frees a part of a file, which then reads as zeros. Some file systems can't, and keep the space.
func punchHole(file *os.File, offset, size int64) {
	_ = unix.Fallocate(int(file.Fd()), unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, offset, size)
}

// spaceTaken is a file's size without its holes, or 0 if that isn't known.
func spaceTaken(file *os.File) int64 {
	var stat unix.Stat_t
	if err := unix.Fstat(int(file.Fd()), &stat); err != nil {
		return 0
	}
	return stat.Blocks * 512
}
