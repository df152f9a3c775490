package agent

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

var powerStatus = windows.NewLazySystemDLL("kernel32.dll").NewProc("GetSystemPowerStatus")

func onBattery() (bool, error) {
	// SYSTEM_POWER_STATUS
	var status struct {
		acLine, _, _, _ byte
		_, _            uint32
	}
	if ok, _, err := powerStatus.Call(uintptr(unsafe.Pointer(&status))); ok == 0 {
		return false, err
	}
	return status.acLine == 0, nil
}
