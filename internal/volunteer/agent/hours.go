package agent

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// hours are windows of the local day. With none, any time will do.
type hours []window

// window is in minutes after midnight. One that ends before it starts runs through midnight.
type window struct{ from, to int }

const minutesInDay = 24 * 60

var (
	windowText = regexp.MustCompile(`^\s*(\d\d?)(?:[:.]([0-5]\d))?\s*[-–]\s*(\d\d?)(?:[:.]([0-5]\d))?\s*$`)
	errHours   = errors.New("give times on a 24-hour clock, such as 22:00-07:00 or 12:00-13:00,18:00-08:00, or always")
)

func parseHours(text string) (h hours, err error) {
	if strings.EqualFold(strings.TrimSpace(text), "always") {
		return nil, nil
	}
	minutes := func(hour, minute string) int {
		h, _ := strconv.Atoi(hour)
		m, _ := strconv.Atoi(minute) // zero if it is left out
		return 60*h + m
	}
	for part := range strings.SplitSeq(text, ",") {
		m := windowText.FindStringSubmatch(part)
		if m == nil {
			return nil, errHours
		}
		w := window{minutes(m[1], m[2]), minutes(m[3], m[4])}
		if w.from >= minutesInDay || w.to > minutesInDay || w.from == w.to {
			return nil, errHours
		}
		h = append(h, w)
	}
	return h, nil
}

func (h hours) String() string {
	if len(h) == 0 {
		return "always"
	}
	var parts []string
	for _, w := range h {
		parts = append(parts, fmt.Sprintf("%02d:%02d-%02d:%02d", w.from/60, w.from%60, w.to/60, w.to%60))
	}
	return strings.Join(parts, ",")
}

func (h hours) allow(t time.Time) bool {
	now := 60*t.Hour() + t.Minute()
	for _, w := range h {
		if w.from <= now && now < w.to || w.to < w.from && (now >= w.from || now < w.to) {
			return true
		}
	}
	return len(h) == 0
}
