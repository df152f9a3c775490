//go:build !linux

package shared

// MapAsGuest returns nil, since only Linux has native slots.
func MapAsGuest(int) *Memory { return nil }

func unmap([]byte) {}
