package engine

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

// reserve takes a range of addresses, and no memory.
func reserve(size uint64) ([]byte, error) {
	address, err := windows.VirtualAlloc(0, uintptr(size), windows.MEM_RESERVE, windows.PAGE_NOACCESS)
	if err != nil {
		return nil, err
	}
	// The range lies outside Go's heap, so its address may become a pointer.
	first := (*byte)(unsafe.Add(nil, address))
	return unsafe.Slice(first, size), nil
}

// commit makes a part of a reserved range usable. Its pages become resident as they are touched.
func commit(part []byte) error {
	address := uintptr(unsafe.Pointer(unsafe.SliceData(part)))
	_, err := windows.VirtualAlloc(address, uintptr(len(part)), windows.MEM_COMMIT, windows.PAGE_READWRITE)
	return err
}

func release(reserved []byte) error {
	return windows.VirtualFree(uintptr(unsafe.Pointer(unsafe.SliceData(reserved))), 0, windows.MEM_RELEASE)
}
