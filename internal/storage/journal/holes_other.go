//go:build !linux

package journal

import "os"

const canPunchHoles = false

func punchHole(*os.File, int64, int64) {}

func spaceTaken(*os.File) int64 { return 0 }
