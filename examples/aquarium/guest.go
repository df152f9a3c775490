//go:build javelin_guest

package main

import (
	"github.com/javelin/javelin/client"
	"github.com/javelin/javelin/work"
)

// Hosts get this in place of main.go and glass.go, and so a smaller program with no web server.
func main() {
	work.Register[Aquarium]()
	client.Serve()
}
