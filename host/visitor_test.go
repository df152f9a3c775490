package host

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/javelin/javelin/internal/protocol/wire"
)

func TestAVisitorIsToldWhatToDoAndNothingOfFlags(t *testing.T) {
	const original = "raise --max-hosts in /srv/javelin"
	refusal := func(reason string, final bool) error {
		return fmt.Errorf("the broker at 10.0.0.1: %w", &wire.Refusal{Reason: reason, Final: final, Message: original})
	}
	for err, advice := range map[error]string{
		refusal("full", false):             "leave the page open",
		refusal("rate", false):             "leave the page open",
		refusal("clone", false):            "close the page there",
		refusal(wire.ReasonBarred, true):   "ask the operator",
		refusal(wire.ReasonExpired, false): "try again later",
		refusal("invite", true):            "tell its operator",
		refusal("disk", false):             "try again later",
		errors.New(original):               "try again later",
	} {
		words := ExplainToVisitor(err)
		if !strings.Contains(words, advice) || strings.Contains(words, "--") || strings.Contains(words, "10.0.0.1") {
			t.Errorf("%v became %q; want the advice %q", err, words, advice)
		}
	}
}
