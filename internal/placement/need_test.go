package placement

import (
	"strings"
	"testing"

	"github.com/javelin/javelin/internal/protocol/wire"
)

func censusOf(hosts ...wire.Terms) *Census {
	census := &Census{}
	for _, terms := range hosts {
		census.Add(terms, 1)
	}
	return census
}

func TestTheReasonIsThatOfTheHostThatCameClosest(t *testing.T) {
	need := Need{
		Researcher: "ada",
		Memory:     2 << 30,
		OneClass:   true,
		Class:      "linux/arm64",
		Platforms:  []string{"linux/amd64"},
	}
	choosy := wire.Terms{Class: "linux/arm64", Memory: 4 << 30, Allow: []string{"bob"}}
	otherClass := wire.Terms{Class: "linux/amd64", Memory: 4 << 30}
	noGuest := wire.Terms{Class: "linux/arm64", Memory: 4 << 30}
	for want, census := range map[string]*Census{
		"--allow NAME,ada":      censusOf(choosy),
		"hosts offer at most":   censusOf(choosy, linux),
		"stays on one platform": censusOf(choosy, linux, otherClass),
		"built for linux/arm64": censusOf(choosy, linux, otherClass, noGuest),
	} {
		if _, reason := need.Explain(census); !strings.Contains(reason, want) {
			t.Errorf("%q lacks %q", reason, want)
		}
	}
	need.Platforms = append(need.Platforms, "linux/arm64")
	if obstacle, reason := need.Explain(censusOf(choosy, noGuest)); obstacle != NoObstacle || reason != "" {
		t.Errorf("with a host that suits it, the job is told %q", reason)
	}
}

func TestHostsThatAreKnownToSuitOutweighThoseOfARelease1Broker(t *testing.T) {
	need := Need{Memory: 8 << 30, OneClass: true, Platforms: []string{"linux/amd64", "linux/arm64"}}
	census := ReadCensus(&wire.Census{Slots: map[wire.Class]int{"linux/amd64": 100}})
	if class := need.BestClass(census); class != "linux/amd64" {
		t.Errorf("with only untold terms, the class is %q", class)
	}
	census.Add(wire.Terms{Class: "linux/arm64", Memory: 16 << 30}, 1)
	if class := need.BestClass(census); class != "linux/arm64" {
		t.Errorf("the class is %q", class)
	}
}

func TestALendersGroupsCantClaimMoreSlotsThanItsClassesHave(t *testing.T) {
	msg := censusOf(linux, linux).Message()
	msg.Groups = append(msg.Groups, wire.HostGroup{Terms: wire.Terms{Class: linux.Class, Memory: 1 << 40}, Slots: 1})
	need := Need{Memory: 1 << 30, Platforms: []string{"linux/amd64"}}
	need.Memory++
	if obstacle, _ := need.Explain(ReadCensus(msg)); obstacle != TooLittleMemory {
		t.Errorf("the obstacle is %v", obstacle)
	}
}
