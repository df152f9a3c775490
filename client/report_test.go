//go:build !javelin_guest

package client

import "testing"

func TestAReportsCommandLineIsQuotedAsAShellWouldTakeIt(t *testing.T) {
	got := commandLine("fit", []string{"-n", "3", "two words", "it's", "", "\x1b[2J"})
	if want := `fit -n 3 'two words' 'it'\''s' '' '` + "\uFFFD[2J'"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
