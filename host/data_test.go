package host_test

import (
	"crypto/sha256"
	"testing"

	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/slot/guest"
	"github.com/javelin/javelin/internal/slot/port"
	"github.com/javelin/javelin/internal/transport/fetch"
)

const input = "shared data"

// readInput asks for the input from an offset to its end.
func readInput(offset int) guest.Aside {
	data := port.Data{Root: sha256.Sum256([]byte(input)), Size: int64(len(input))}
	return guest.Aside{Read: &guest.Range{Data: data, Offset: int64(offset), Size: len(input) - offset}}
}

func TestDataIsFetchedOnceAndThenNeedsNoBroker(t *testing.T) {
	inFakeTime(t, func(t *testing.T, r *rig) {
		v, p, _ := r.startBusy(wire.Start{})
		p.request(readInput(0))
		v.serveChunk(input)
		equal(t, "the first read", string(p.reply().Answer.Value), input)

		r.broker.stop()
		p.request(readInput(len("shared ")))
		equal(t, "the second read", string(p.reply().Answer.Value), "data")
	})
}

func TestAReadOutlastsALostLinkAndADamagedChunk(t *testing.T) {
	inFakeTime(t, func(t *testing.T, r *rig) {
		v, p, _ := r.startBusy(wire.Start{})
		p.request(readInput(0))
		v.nextFetch()
		v.hangUp()

		v = r.broker.welcome()
		r.offer(v, wire.Start{})
		v.serveChunk("shared date")
		v.serveChunk(input)
		equal(t, "the read", string(p.reply().Answer.Value), input)
	})
}

func TestOnlyAFinalRefusalOfDataReachesTheLeaf(t *testing.T) {
	inFakeTime(t, func(t *testing.T, r *rig) {
		v, p, _ := r.startBusy(wire.Start{})
		p.request(readInput(0))
		for _, refusal := range []wire.Refusal{{Message: "not yet"}, {Message: "never", Final: true}} {
			_, stream := v.nextFetch()
			v.answer(stream, wire.Receipt{Refusal: &refusal}, "")
		}
		equal(t, "the leaf's error", p.reply().Answer.Error, "never")
	})
}

func TestALeafHearsOfItsOutputOnlyOnceTheHomeHasIt(t *testing.T) {
	inFakeTime(t, func(t *testing.T, r *rig) {
		const output = "a picture"
		hash := sha256.Sum256([]byte(output))
		v, p, _ := r.startBusy(wire.Start{})
		p.request(guest.Aside{Put: []byte(output)})

		request, stream := v.nextFetch()
		v.answer(stream, wire.Receipt{Send: true}, "")
		_, err := fetch.ReadChunk(stream, hash, request.Chunk.Put)
		check(t, err)
		equal(t, "replies before the receipt", len(p.replies), 0)

		v.answer(stream, wire.Receipt{}, "")
		equal(t, "the answer", string(p.reply().Answer.Value), string(hash[:]))
	})
}
