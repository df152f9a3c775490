//go:build javelin_guest

package main

func serveCrowd() {}
