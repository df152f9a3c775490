package web

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

const (
	// The usual and the largest number of rows in one answer.
	usualPage   = 50
	largestPage = 1000
	// longestSearch is in bytes.
	longestSearch = 200
)

// selection is the rows that a request asks for: some of those that match every word.
type selection struct {
	offset, limit int
	words         []string
}

// readSelection answers the request with an error if its offset, limit or search is wrong.
func readSelection(w http.ResponseWriter, r *http.Request) (s selection, ok bool) {
	number := func(name string, usual, most int) int {
		text := r.URL.Query().Get(name)
		if text == "" {
			return usual
		}
		if n, err := strconv.Atoi(text); err == nil && n <= most {
			return n
		}
		return -1
	}
	s.offset = number("offset", 0, 1<<30)
	s.limit = number("limit", usualPage, largestPage)
	if s.offset < 0 || s.limit < 1 {
		fail(w, http.StatusBadRequest, fmt.Sprintf("offset is a number from 0, and limit one of 1 to %d, as in ?offset=100&limit=50", largestPage))
		return s, false
	}
	search := r.URL.Query().Get("search")
	if len(search) > longestSearch {
		fail(w, http.StatusBadRequest, fmt.Sprintf("a search is at most %d bytes; give fewer words", longestSearch))
		return s, false
	}
	s.words = strings.Fields(strings.ToLower(search))
	return s, true
}

// pick returns the selected rows, never as nil, and how many match in all.
func pick[T any](all []T, s selection, matches func(row T, word string) bool) (rows []T, total int) {
	rows = []T{}
	for _, row := range all {
		if slices.ContainsFunc(s.words, func(word string) bool { return !matches(row, word) }) {
			continue
		}
		total++
		if total > s.offset && len(rows) < s.limit {
			rows = append(rows, row)
		}
	}
	return rows, total
}
