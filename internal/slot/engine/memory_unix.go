//go:build unix

package engine

import "golang.org/x/sys/unix"

// reserve takes a range of addresses, and no memory.
func reserve(size uint64) ([]byte, error) {
	return unix.Mmap(-1, 0, int(size), unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANON)
}

// commit makes a part of a reserved range usable. Its pages become resident as they are touched.
func commit(part []byte) error { return unix.Mprotect(part, unix.PROT_READ|unix.PROT_WRITE) }

func release(reserved []byte) error { return unix.Munmap(reserved) }
