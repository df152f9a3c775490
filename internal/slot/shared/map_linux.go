package shared

import "syscall"

// MapAsHost returns the host's view of a file of Size bytes, or nil if the kernel refuses.
func MapAsHost(fd int) *Memory {
	mapped, err := syscall.Mmap(fd, 0, Size, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED)
	if err != nil {
		return nil
	}
	return &Memory{mapped: mapped, in: mapped[:laneSize], out: mapped[laneSize:], used: laneHeader}
}

// MapAsGuest returns the other view. It is nil if the host shares no memory, as one of release 1 doesn't.
func MapAsGuest(fd int) *Memory {
	m := MapAsHost(fd)
	if m != nil {
		m.in, m.out = m.out, m.in
	}
	return m
}

func unmap(mapped []byte) { _ = syscall.Munmap(mapped) } // it fails only if that has been done
