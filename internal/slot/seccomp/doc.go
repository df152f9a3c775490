// Package seccomp makes and installs filters of system calls, on Linux.
package seccomp
