package guest

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/limit"
)

func TestOnlyTheSentinelThatWasReturnedIsFound(t *testing.T) {
	first, twin := errors.New("same text"), errors.New("same text")
	RegisterError(first)
	RegisterError(twin)
	for _, returned := range []error{first, twin, io.EOF} {
		err := fmt.Errorf("%s: %w", strings.Repeat("long", limit.Text), returned)
		found := Sentinels(lease.Failure{Cause: marked(err.Error(), err)})
		for _, sentinel := range []error{first, twin} {
			if errors.Is(found, sentinel) != errors.Is(returned, sentinel) {
				t.Errorf("%p was returned, and %p found", returned, found)
			}
		}
	}
}
