package shared

import (
	"bytes"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
)

func bothViews(t *testing.T) (host, guest *Memory) {
	t.Helper()
	file, err := os.Create(filepath.Join(t.TempDir(), "memory"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if err := file.Truncate(Size); err != nil {
		t.Fatal(err)
	}
	host = MapAsHost(int(file.Fd()))
	guest = MapAsGuest(int(file.Fd()))
	t.Cleanup(host.Close)
	t.Cleanup(guest.Close)
	return host, guest
}

func TestNoMessageIsOverwrittenBeforeItIsTaken(t *testing.T) {
	host, guest := bothViews(t)
	type sent struct {
		place   Place
		message []byte
	}
	sides := [2]*Memory{host, guest}
	var underWay [2][]sent
	var taken, refused int
	random := rand.New(rand.NewPCG(1, 2))
	for step := range 3000 {
		from := random.IntN(2)
		if random.IntN(2) == 0 {
			message := bytes.Repeat([]byte{byte(step)}, leastShared+random.IntN(256<<10))
			place, fits := sides[from].Put(message)
			switch {
			case fits:
				underWay[from] = append(underWay[from], sent{place, message})
			case len(underWay[from]) == 0:
				t.Fatalf("step %d: an empty lane has no room", step)
			default:
				refused++
			}
		} else if len(underWay[from]) > 0 {
			next := underWay[from][0]
			underWay[from] = underWay[from][1:]
			got, err := sides[1-from].Take(next.place)
			if err != nil || !bytes.Equal(got, next.message) {
				t.Fatalf("step %d: the message has changed: %v", step, err)
			}
			taken++
		}
	}
	if taken < 500 || refused == 0 {
		t.Errorf("only %d were taken, and %d refused", taken, refused)
	}
}

func TestAPlaceOutsideTheLaneIsRefused(t *testing.T) {
	host, _ := bothViews(t)
	for _, place := range []Place{{0, 8}, {laneSize - 1, 2}, {laneSize + 1, 0}, {math.MaxUint32, laneHeader + 1}, {laneHeader, math.MaxUint32}} {
		if _, err := host.Take(place); err == nil {
			t.Errorf("%+v was read", place)
		}
	}
}

func TestAClosedOrMissingMemoryCarriesNothing(t *testing.T) {
	closed, guest := bothViews(t)
	message := make([]byte, leastShared)
	place, _ := guest.Put(message)
	closed.Close()
	for _, m := range []*Memory{closed, nil, MapAsGuest(-1)} {
		_, fits := m.Put(message)
		_, err := m.Take(place)
		if fits || err == nil {
			t.Errorf("Put says %v, and Take %v", fits, err)
		}
	}
}
