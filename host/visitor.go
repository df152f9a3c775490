package host

import (
	"errors"

	"github.com/javelin/javelin/internal/protocol/wire"
)

// explain words a failure to join for the volunteer. A browser's visitor can do nothing with advice about flags.
func (h *Host) explain(err error) string {
	refusal, refused := errors.AsType[*wire.Refusal](err)
	switch {
	case !refused || !h.config.Browser:
		return err.Error()
	case refusal.Reason == "full":
		return "this server has all the hosts that it takes; the page waits for room"
	default:
		return refusal.Error()
	}
}
