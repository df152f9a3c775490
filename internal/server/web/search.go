package web

import (
	"strconv"
	"strings"

	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/researcher/campaign"
)

// Each of these takes one word of a search, in lower case. An id is random, and a broker's address is shared by many,
// so a short word would be found in them by chance. Those match only from their start, and only a longer word.

// shortestID is the least of an id that a search takes for one. It is as much as a member's label ends in.
const shortestID = 4

func has(text, word string) bool { return strings.Contains(strings.ToLower(text), word) }

func isStartOfID(id, word string) bool {
	return len(word) >= shortestID && strings.HasPrefix(strings.ToLower(id), word)
}

// isBroker takes a whole address, its host, or its port after a colon.
func isBroker(address, word string) bool {
	address = strings.ToLower(address)
	return address == word || strings.HasPrefix(address, word+":") || strings.HasPrefix(word, ":") && strings.HasSuffix(address, word)
}

// labelHas leaves out the part of an id that ends a member's label, unless the word has all of that part.
func labelHas(label, id, word string) bool {
	ending := "-" + id[:min(len(id), shortestID)]
	return has(strings.TrimSuffix(label, ending), word) || strings.HasSuffix(word, strings.ToLower(ending)) && has(label, word)
}

func hostMatches(h wire.HostStatus, word string) bool {
	system, architecture, _ := strings.Cut(h.Platform, "/")
	return labelHas(h.Name, h.ID, word) ||
		isStartOfID(h.ID, word) ||
		isBroker(h.Broker, word) ||
		strings.HasPrefix(h.Platform, word) && len(word) >= len(system) ||
		strings.HasPrefix(architecture, word) && len(word) >= len("arm") ||
		h.Browser && word == "browser" ||
		h.Pause != "" && word == "paused"
}

func accountMatches(a account, word string) bool {
	return labelHas(a.Name, a.ID, word) || isStartOfID(a.ID, word)
}

func jobMatches(j wire.JobStatus, word string) bool {
	return has(j.Name, word) ||
		has(j.Program, word) ||
		labelHas(j.Client, j.Owner, word) ||
		j.Researcher != j.Owner && has(j.Researcher, word) ||
		isStartOfID(j.ID, word) ||
		isBroker(j.Broker, word) ||
		j.State == word && !j.Stale ||
		j.Failures > 0 && word == "failed" ||
		j.Number > 0 && word == "#"+strconv.Itoa(j.Number)
}

func itemMatches(item campaign.Item, word string) bool {
	return has(item.Description, word) || string(item.State) == word || word == "#"+strconv.Itoa(item.Index)
}

func failureMatches(f failure, word string) bool {
	return has(f.Piece, word) || has(f.Cause, word) || has(f.Host, word)
}
