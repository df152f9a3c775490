package seccomp

import "golang.org/x/sys/unix"

// Arch is the only architecture whose calls a rule matches.
const Arch = unix.AUDIT_ARCH_AARCH64
