package sandbox

import "github.com/javelin/javelin/internal/slot/seccomp"

var archRules []seccomp.Rule
