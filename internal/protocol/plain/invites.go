//go:build !javelin_guest

package plain

import "regexp"

var anyInvite = regexp.MustCompile(`(?i)javelin\d+-[a-z]+-[a-z2-7]{20,}`)

// HideInvites replaces each invite in text.
func HideInvites(text string) string { return anyInvite.ReplaceAllString(text, "(an invite)") }
