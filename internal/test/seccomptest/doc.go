// Package seccomptest says what a filter makes of a system call.
package seccomptest
