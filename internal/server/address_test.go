package server

import (
	"net"
	"strings"
	"testing"
)

func TestTheGuessedAddress(t *testing.T) {
	for own, want := range map[string]string{
		"127.0.0.1 ::1 fe80::1":                       "127.0.0.1",
		"127.0.0.1 ::1 fe80::1 fd00::1 fd00::2":       "fd00::1",
		"127.0.0.1 169.254.0.9 2001:db8::1":           "2001:db8::1",
		"127.0.0.1 2001:db8::1 192.0.2.7 192.0.2.200": "192.0.2.7",
	} {
		var addresses []net.Addr
		for ip := range strings.FieldsSeq(own) {
			addresses = append(addresses, &net.IPNet{IP: net.ParseIP(ip)})
		}
		if got := guessAddress(addresses); got != want {
			t.Errorf("of %s: got %s, want %s", own, got, want)
		}
	}
}

func TestTheWaysToWriteAnAdvertisedAddress(t *testing.T) {
	for choice, want := range map[string]string{
		"fd00::1":          "[fd00::1]:7400",
		"[fd00::1]":        "[fd00::1]:7400",
		"[fd00::1]:80":     "[fd00::1]:80",
		"grid.example.org": "grid.example.org:7400",
		"[::]":             "",
		"[fd00::1":         "",
	} {
		got, err := advertised(Config{Advertise: choice}, &net.TCPAddr{Port: 7400})
		if got != want || (err != nil) != (want == "") {
			t.Errorf("%s: got %q and %v, want %q", choice, got, err, want)
		}
	}
}
