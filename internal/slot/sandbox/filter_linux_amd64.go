package sandbox

import (
	"golang.org/x/sys/unix"

	"github.com/javelin/javelin/internal/slot/seccomp"
)

// archSetFS is the operation of arch_prctl(2) that gives a thread its local storage.
const archSetFS = 0x1002

var archRules = []seccomp.Rule{seccomp.Allow(unix.SYS_ARCH_PRCTL, seccomp.Low(0, archSetFS))}
