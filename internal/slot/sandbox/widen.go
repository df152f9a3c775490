package sandbox

import (
	"os"

	"golang.org/x/sync/semaphore"

	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/slot/guest"
)

// widePipe holds a whole page of ranks' messages, so that its writer needn't wait for its reader.
const widePipe = 512 << 10

// widePlaces bounds the slots with wide pipes. Once a user's pipes take 64 MiB, Linux makes all their new ones tiny: see pipe(7).
var widePlaces = semaphore.NewWeighted(16)

// movesMuch reports whether a request, which may be nil, opens a seat or reads whole chunks.
func movesMuch(a *guest.Aside) bool {
	return a != nil && (a.Post != nil && a.Post.Memory != 0 || a.Read != nil && a.Read.Size >= limit.Chunk)
}

// widenPipes reports whether it has taken one of the widePlaces.
func widenPipes(pipes ...*os.File) bool {
	hasPlace := widePlaces.TryAcquire(1)
	if hasPlace {
		for _, pipe := range pipes {
			setPipeSize(pipe, widePipe)
		}
	}
	return hasPlace
}
