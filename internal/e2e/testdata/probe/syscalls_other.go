//go:build !linux

package main

func attemptSyscall() (known bool, err error) { return false, nil }
