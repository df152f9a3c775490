package roster

import (
	"errors"
	"slices"
	"testing"

	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/transport/identity"
)

func TestWhenABrokerGivesUp(t *testing.T) {
	down, refused := errors.New("down"), &wire.Refusal{Final: true}
	for name, c := range map[string]struct {
		standing
		a, b, cause error
		fatal       bool
	}{
		"one accepts or has yet to reply": {a: refused},
		"both are down":                   {a: down, b: down, cause: down},
		"one has gone to another network": {a: identity.ErrStranger, b: down, cause: down},
		"refused at the start":            {standing{proven: true}, down, refused, refused, true},
		"refused after acceptance":        {standing{accepted: true}, refused, refused, refused, false},
		"refused after running alone":     {standing{proven: true, alone: true}, refused, down, refused, false},
		"the same, at a new address":      {standing{alone: true}, refused, down, refused, true},
	} {
		c.latest = map[string]error{"a": c.a, "b": c.b}
		if fatal, cause := c.judge([]string{"a", "b"}); fatal != c.fatal || !errors.Is(cause, c.cause) {
			t.Errorf("%s: got %v, %v", name, fatal, cause)
		}
	}
}

func TestANameServerThatHasJustStartedUnlistsNobody(t *testing.T) {
	old, fresh := []wire.Listing{{Address: "a"}, {Address: "b"}}, []wire.Listing{{Address: "b", Room: 1}}
	for partial, want := range map[bool][]wire.Listing{true: {old[0], fresh[0]}, false: fresh} {
		if got := revise(old, wire.Answer{Brokers: fresh, Registered: &wire.Registered{Partial: partial}}); !slices.Equal(got, want) {
			t.Errorf("partial=%v: got %v", partial, got)
		}
	}
}
