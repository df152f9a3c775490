//go:build javelin_guest

package main

import (
	"github.com/javelin/javelin/client"
	"github.com/javelin/javelin/work"
)

// Hosts get this in place of main.go, and so a smaller program with no code for pictures.
func main() {
	work.Register[Plate]()
	client.Serve()
}
