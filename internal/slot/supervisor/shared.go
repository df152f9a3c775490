//go:build linux && (amd64 || arm64)

package supervisor

import (
	"errors"
	"os"
	"path"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Shared memory and semaphores outlast the processes that made them. The filter allows no other IPC object.

// The commands of shmctl(2) and semctl(2) that give a namespace's totals.
const (
	shmInfoCommand = 14
	semInfoCommand = 19
	semaphoreCost  = 64
)

// shmInfo is struct shm_info. Its sizes are in pages.
type shmInfo struct {
	segments             int32
	_, resident, swapped uint64
	_, _                 uint64
}

// semInfo is struct seminfo.
type semInfo struct {
	_          [7]int32
	sets       int32
	_          int32
	semaphores int32
}

// ipcTotals are zero under a kernel that has no System V IPC.
func ipcTotals() (shm shmInfo, sem semInfo) {
	_, _, _ = unix.RawSyscall(unix.SYS_SHMCTL, 0, shmInfoCommand, uintptr(unsafe.Pointer(&shm)))
	_, _, _ = unix.RawSyscall6(unix.SYS_SEMCTL, 0, 0, semInfoCommand, uintptr(unsafe.Pointer(&sem)), 0, 0)
	return shm, sem
}

// sharedMemory is the size of all that a task has there.
func sharedMemory() int64 {
	shm, sem := ipcTotals()
	return usedSpace(shmDir) + int64(shm.resident+shm.swapped)*int64(os.Getpagesize()) + int64(sem.semaphores)*semaphoreCost
}

// clearSharedMemory is for when no process is left.
func clearSharedMemory() (err error) {
	shm, sem := ipcTotals()
	if shm.segments > 0 {
		err = removeObjects("shm", func(id uintptr) unix.Errno {
			_, _, errno := unix.Syscall(unix.SYS_SHMCTL, id, unix.IPC_RMID, 0)
			return errno
		})
	}
	if sem.sets > 0 {
		err = errors.Join(err, removeObjects("sem", func(id uintptr) unix.Errno {
			_, _, errno := unix.Syscall(unix.SYS_SEMCTL, id, 0, unix.IPC_RMID)
			return errno
		}))
	}
	return errors.Join(err, emptyShm())
}

func removeObjects(kind string, remove func(id uintptr) unix.Errno) error {
	for line := range strings.Lines(string(readProc(path.Join(procDir, "sysvipc", kind)))) {
		id, err := strconv.Atoi(strings.Fields(line)[1])
		if err != nil {
			continue // the headings
		}
		if errno := remove(uintptr(id)); errno != 0 {
			return errno
		}
	}
	return nil
}

func emptyShm() error {
	if err := unix.Chmod(shmDir, unix.S_ISVTX|0o777); err != nil {
		return err
	}
	var space unix.Statfs_t
	if err := unix.Statfs(shmDir, &space); err != nil || space.Files-space.Ffree <= 1 {
		return err
	}
	names, err := listNames(shmDir)
	for _, name := range names {
		err = errors.Join(err, os.RemoveAll(path.Join(shmDir, name)))
	}
	return err
}
