package neighbour

import (
	"slices"
	"testing"
	"time"

	"github.com/javelin/javelin/internal/protocol/wire"
)

var start = time.Unix(1_800_000_000, 0)

func soundCircle(self string, ids ...string) *circle {
	c := &circle{self: self}
	for _, id := range c.setMembers(ids, start) {
		c.tried(id, true, start)
	}
	return c
}

// asks reports whether the circle asks a neighbour for any of many chunks.
func asks(c *circle, id string, after time.Duration) bool {
	for i := range 200 {
		if c.keeperOf(wire.Hash{byte(i)}, start.Add(after)) == id {
			return true
		}
	}
	return false
}

func TestMembersAgreeOnEachKeeper(t *testing.T) {
	ids := []string{"a", "b", "c", "d"}
	kept := map[string]int{}
	for i := range 200 {
		var named []string
		for _, self := range ids {
			keeper := soundCircle(self, ids...).keeperOf(wire.Hash{byte(i)}, start)
			if keeper == "" {
				keeper = self
			}
			named = append(named, keeper)
		}
		if len(slices.Compact(named)) != 1 {
			t.Fatalf("chunk %d has several keepers", i)
		}
		kept[named[0]]++
	}
	for _, id := range ids {
		if kept[id] < 25 {
			t.Errorf("the shares are %v", kept)
		}
	}
}

func TestANeighbourThatIsNotReachedIsAskedOnlyForAMoment(t *testing.T) {
	c := &circle{self: "a"}
	c.setMembers([]string{"a", "b"}, start)
	if !asks(c, "b", 0) || asks(c, "b", leastPatience) {
		t.Error("it should be asked at first, and then no more")
	}
}

func TestAFailingNeighbourRestsLongerEachTime(t *testing.T) {
	c := soundCircle("a", "b")
	c.failed("b", start)
	c.failed("b", start)
	if asks(c, "b", time.Hour) || c.takeRested(start.Add(firstRest-1)) != nil || c.takeRested(start.Add(firstRest)) == nil {
		t.Fatal("it should rest once for failures that came together, and until it is linked again")
	}
	c.tried("b", false, start)
	if c.takeRested(start.Add(firstRest)) != nil || c.takeRested(start.Add(2*firstRest)) == nil {
		t.Fatal("its second rest should be twice as long")
	}
	c.tried("b", true, start)
	if !asks(c, "b", 0) {
		t.Error("it isn't asked again")
	}
}

func TestTheWholeCircleRestsWhenManyFail(t *testing.T) {
	c := soundCircle("a", "b", "c", "d", "e", "f")
	for _, id := range []string{"b", "c", "d", "e"} {
		c.failed(id, start)
	}
	if asks(c, "f", 0) || !asks(c, "f", circleRest) {
		t.Error("the sound one should be left out for just a while")
	}
}

func TestPatienceFollowsTheBrokersPace(t *testing.T) {
	var pace brokerPace
	pace.note(3 * time.Second)
	slow := pace.patience()
	for range 100 {
		pace.note(time.Millisecond)
	}
	if fast := pace.patience(); slow != leastPatience+12*time.Second || fast != leastPatience+4*time.Millisecond {
		t.Errorf("it waits %v behind a slow broker, and %v behind a fast one", slow, fast)
	}
}
