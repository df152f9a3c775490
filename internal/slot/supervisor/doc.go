// Package supervisor runs native commands on Linux, one after another, in namespaces that it makes once for a slot.
//
// The supervisor is this same program, started as the first process of new user, mount, PID, network, IPC, UTS and
// cgroup namespaces. When it ends, the kernel kills every process in them, and it ends with its host.
//
// # Who can do what
//
// The supervisor has all capabilities within its namespaces, and a root of its own that has only the host's unpacked
// trees, read-only, and the slot's scratch folder. Each task is locked into a folder of that, which has only what it
// was sent. A task has no capabilities, is never the real root, and inherits a seccomp filter from the one thread that starts it.
//
// A task can't reach the supervisor. It can't trace it or see it in /proc, since that takes all the capabilities that
// the supervisor has. It can't signal it, since the kernel drops the signals for which a namespace's first process has no handler.
//
// # Between tasks
//
// Every process is killed, and every IPC object removed. The host empties the folders that a task can write. The
// root is built again only if the next task's software differs.
//
// # Limits
//
// Few volunteers' agents have a control group that they may divide, so a watcher holds the tree of processes to its
// limits instead. It fails closed: the filter refuses what it couldn't count, what can't be measured is charged as all
// growth on the machine, and a task that can't be watched is killed.
package supervisor
