//go:build unix

package e2e

import (
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/javelin/javelin/internal/test/testnet"
)

func TestACampaignIsReadWithoutItsProgram(t *testing.T) {
	onBothNetworks(t, func(t *testing.T, r researcher) {
		r.items("-job c old").Output()
		r.items("-job c a corrupt =1+2").Fails("corrupt input")
		wantMatch(t, r.javelin("jobs").Output(), `\bc\b.*done with 1 failed`)
		wantMatch(t, r.javelin("jobs c").Output(), `(?s)\b1\b.*reading corrupt: corrupt input`)

		want(t, r.javelin("results c").Output(), ``+
			`{"job":1,"index":0,"item":{"Text":"a"},"result":{"Upper":"A","Length":1}}`+"\n"+
			`{"job":1,"index":2,"item":{"Text":"=1+2"},"result":{"Upper":"=1+2","Length":4}}`)
		want(t, r.javelin("results c --csv").Output(),
			"index,item.Text,result.Upper,result.Length\n0,a,A,1\n2,'=1+2,'=1+2,4")
		wantMatch(t, r.javelin("results c --all").Output(), `^.*"OLD"`)
		wantMatch(t, r.javelin("logs c --item 1").Output(), `computing corrupt`)
		r.javelin("results d").Fails(`no job`)
		r.javelin("results").Fails("give one job")
	})
}

func TestARunningCampaignIsReadByItsOwnerAlone(t *testing.T) {
	t.Parallel()
	n := testnet.Up(t)
	r := newResearcher(t, n.Invite("client"))
	n.Host("first")
	client := r.items("-job c a hang b")
	client.Await("computing hang")
	client.Kill()
	testnet.Until(t, "the running item", func() bool {
		detail := r.javelin("jobs c").Output()
		return strings.Contains(detail, `"hang"`) && strings.Contains(detail, "first-")
	})
	testnet.Until(t, "the first result", func() bool { return strings.Contains(r.javelin("results c").Output(), `"A"`) })

	t.Log("what is printed with no program attached reaches a follower")
	follower := r.javelin("logs c --follow")
	n.Host("second")
	testnet.Until(t, "the second host's text", func() bool { return strings.Contains(follower.Stdout(), "computing b") })
	wantMatch(t, follower.Stdout(), `second-.*computing b`)
	only := r.javelin("logs c --item 1").Output()
	if !strings.Contains(only, "computing hang") || strings.Contains(only, "computing b") {
		t.Errorf("item 1 printed %q", only)
	}

	stranger := newResearcher(t, n.Invite("client"))
	for _, command := range []string{"results", "logs", "jobs"} {
		stranger.javelin(command + " c").Fails("no job")
		stranger.javelin(command + " " + n.Status().Jobs[0].ID).Fails("no job|not yours")
	}
	r.javelin("cancel c").Output()
	follower.Wait()
}

// profiledFunctions returns a profile's bytes, among which are the names of the functions that it has samples of.
func profiledFunctions(t *testing.T, file string) string {
	t.Helper()
	packed, err := os.ReadFile(file)
	must(t, err)
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	must(t, err)
	profile, err := io.ReadAll(reader)
	must(t, err)
	return string(profile)
}
