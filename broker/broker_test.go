package broker_test

import (
	"bytes"
	"io"
	"os"
	"testing"
	"time"

	"github.com/javelin/javelin/internal/home"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/transport/fetch"
	"github.com/javelin/javelin/internal/transport/identity"
)

func TestResultsThatTheClientMissedComeFromTheJournalAfterARestart(t *testing.T) {
	inFakeTime(t, func(t *testing.T, r *rig) {
		ada := r.enrol(identity.Client)
		c := r.connectClient(ada, "run")
		opened := c.start(3)
		h := r.connectHost()
		h.finishLeaf("a")
		received := c.nextResults().Delivery.Seq
		c.hangUp()
		h.finishLeaf("b")

		r.restartBroker()
		c = r.connectClient(ada, "run")
		c.open(wire.Open{Resume: true, Epoch: opened.Epoch, Received: received})
		if missed := c.nextResults(); !missed.Stored || string(missed.Delivery.Outputs) != "b" {
			t.Fatalf("got %+v", missed.Delivery)
		}
		r.connectHost().finishLeaf("c")
		if last := c.nextResults().Delivery; string(last.Outputs) != "c" || last.End == nil {
			t.Errorf("got %+v", last)
		}
	})
}

func TestAClientThatIsAheadOfARestoredFolderIsRefusedAndTheJobStays(t *testing.T) {
	inFakeTime(t, func(t *testing.T, r *rig) {
		ada := r.enrol(identity.Client)
		c := r.connectClient(ada, "run")
		opened := c.start(3)
		pass(time.Second)
		backup := t.TempDir()
		check(t, os.CopyFS(backup, os.DirFS(r.dir)))
		r.connectHost().finishLeaf("lost")
		received := c.nextResults().Delivery.Seq

		r.dir = backup
		r.restartBroker()
		r.connectHost().finishLeaf("under the same number")
		answer := r.connectClient(ada, "run").open(wire.Open{Resume: true, Epoch: opened.Epoch, Received: received})
		if answer.Refusal == nil || answer.Refusal.Reason != wire.ReasonLost || len(r.status(ada).Jobs) != 1 {
			t.Errorf("got %+v, with %d jobs left", answer, len(r.status(ada).Jobs))
		}
	})
}

func TestAJobsGuestIsServedAfterARestartWithNoClient(t *testing.T) {
	inFakeTime(t, func(t *testing.T, r *rig) {
		r.connectClient(r.enrol(identity.Client), "run").start(1)
		pass(time.Second)
		r.restartBroker()
		download := openStream(t, r.connectHost().session, &wire.Fetch{Job: theJob, Platform: platform})
		receipt := next(t, download, anyReceipt)
		got := make([]byte, len(program))
		_, err := io.ReadFull(download, got)
		if !receipt.Send || !bytes.Equal(got, program) {
			t.Errorf("got %+v and %q: %v", receipt, got, err)
		}
	})
}

func TestACancelledJobsClientIsToldAndCantBringItBack(t *testing.T) {
	inFakeTime(t, func(t *testing.T, r *rig) {
		ada := r.enrol(identity.Client)
		c := r.connectClient(ada, "run")
		c.start(1)
		pass(time.Second)
		if _, err := r.ask(r.enrol(identity.Client), &wire.Hello{Cancel: theJob}); reasonOf(err) != "owner" {
			t.Fatalf("another client's cancel got %v", err)
		}
		_, err := r.ask(ada, &wire.Hello{Cancel: theJob})
		check(t, err)
		next(t, c.stream, func(msg wire.ToClient) bool { return msg.Refusal != nil })

		r.restartBroker()
		answer := r.connectClient(ada, "run").open(wire.Open{Resume: true})
		if answer.Refusal == nil || answer.Refusal.Reason != home.Cancelled {
			t.Errorf("got %+v", answer)
		}
	})
}

func TestASilentHostLosesItsPlace(t *testing.T) {
	inFakeTime(t, func(t *testing.T, r *rig) {
		for range 2 {
			conn, _, err := r.enrol(identity.Host).Greet(t.Context(), brokerAddress, hostHello())
			check(t, err)
			defer conn.Close()
		}
		third := r.enrol(identity.Host)
		if _, err := r.ask(third, hostHello()); reasonOf(err) != "full" {
			t.Fatalf("a host beyond the limit got %v", err)
		}
		pass(2 * heartbeatTimeout)
		_, err := r.ask(third, hostHello())
		check(t, err)
	})
}

// finishWithOutput runs an unnamed job to its end. Its one leaf uploads a chunk.
func (r *rig) finishWithOutput(c *client) wire.Hash {
	c.start(1)
	h := r.connectHost()
	check(r.t, put(r.t, fetch.NewChunks(h.session), theJob, chunkOf(0)))
	h.finishLeaf("done")
	c.nextResults()
	c.send(wire.FromClient{Close: true})
	return hashOf(chunkOf(0))
}

// survivesUploads has another client fill the broker's space for data, and reports whether a chunk is still there.
func (r *rig) survivesUploads(hash wire.Hash) bool {
	other := r.connectClient(r.enrol(identity.Client), "other")
	defer other.hangUp()
	for filler := range byte(8) {
		check(r.t, put(r.t, other.chunks, "", chunkOf(1+filler)))
		check(r.t, other.chunks.Release(r.t.Context()))
	}
	_, err := other.chunks.Get(r.t.Context(), wire.Chunk{Hash: hash})
	return err == nil
}

func TestTheOutputsOfAProgramThatIsCutOffLastForTheGrace(t *testing.T) {
	inFakeTime(t, func(t *testing.T, r *rig) {
		c := r.connectClient(r.enrol(identity.Client), "run")
		output := r.finishWithOutput(c)
		c.hangUp()
		pass(grace - time.Second)
		if !r.survivesUploads(output) {
			t.Fatal("the output went within the grace")
		}
		pass(2 * time.Second)
		if r.survivesUploads(output) {
			t.Error("the output is held after the grace")
		}
	})
}

func TestTheOutputsOfAProgramThatHasEndedGoAtOnce(t *testing.T) {
	inFakeTime(t, func(t *testing.T, r *rig) {
		c := r.connectClient(r.enrol(identity.Client), "run")
		output := r.finishWithOutput(c)
		check(t, c.chunks.ReleaseAll(t.Context()))
		if r.survivesUploads(output) {
			t.Error("the output is still held")
		}
	})
}
