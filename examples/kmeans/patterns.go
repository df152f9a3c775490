package main

import (
	"regexp"
	"sync"
)

// cellPatterns recognise the ways in which people write a cell.
type cellPatterns struct {
	quoted, date, decimalComma *regexp.Regexp
	// thousands matches a number whose comma could be either kind.
	thousands *regexp.Regexp
}

var (
	compile  sync.Once
	compiled cellPatterns
)

// patterns compiles them at their first use. A variable's initialiser would
// run in each slot too, and add 400 KB to the guest, which reads no table.
func patterns() *cellPatterns {
	compile.Do(func() {
		compiled = cellPatterns{
			quoted:       regexp.MustCompile(`"[^"]*"`),
			date:         regexp.MustCompile(`^(\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{4})\b`),
			decimalComma: regexp.MustCompile(`^[+-]?\d+,\d+([eE][+-]?\d+)?$`),
			thousands:    regexp.MustCompile(`^[+-]?[1-9]\d{0,2},\d{3}$`),
		}
	})
	return &compiled
}
