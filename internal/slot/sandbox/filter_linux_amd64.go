package sandbox

import "golang.org/x/sys/unix"

const auditArch = unix.AUDIT_ARCH_X86_64

// archSetFS is the operation of arch_prctl(2) that gives a thread its local storage.
const archSetFS = 0x1002

var archRules = []rule{allow(unix.SYS_ARCH_PRCTL, low(0, archSetFS))}
