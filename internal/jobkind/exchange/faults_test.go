package exchange_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/javelin/javelin/internal/jobkind/exchange"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/slot/ranks"
	"github.com/javelin/javelin/work/group"
)

var seeds = flag.Uint64("seeds", 400, "how many seeds TestFaults runs")

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// program mixes all that it receives into its result. It has a prelude with a sub-group, messages that
// are under way at each checkpoint, and values that differ between schedules but must agree between ranks.
func program(ctx context.Context, every int) string {
	g := must(group.World(ctx))
	rank, size := g.Rank(), g.Size()
	half := must(g.Split(rank%2, -rank))
	s := struct{ Step, Hash int }{Hash: must(group.Bcast(g, 0, []int{7}))[0] + rank}
	must(0, group.Send(g, (rank+1)%size, 0, []int{rank}))
	must(group.Restore(g, &s))
	for s.Step < 12 {
		got, _, err := group.Recv[int](g, (rank+size-1)%size, 0)
		s.Hash = s.Hash*31 + must(got, err)[0] + must(group.Scan(half, []int{s.Hash}, group.BitXor))[0]
		must(0, errors.Join(group.Send(g, (rank+1)%size, 0, []int{s.Hash}), group.Send(g, 0, 1, []int{s.Hash})))
		for i := 0; rank == 0 && i < size; i++ {
			got, status, err := group.Recv[int](g, group.Any, 1)
			s.Hash += must(got, err)[0] * (status.From + 1)
		}
		if rank > 0 {
			g.Wtime()
		}
		// The client must get the same values after any rollback, so only the others pass times round.
		if others := must(g.Split(min(rank, 1)-1, 0)); others != nil {
			times := must(group.Allgather(others, []float64{g.Wtime()}))
			s.Hash += len(slices.Compact(must(group.Allgather(others, []float64{slices.Max(times)}))))
		}
		must(0, g.Barrier())
		s.Step++
		if s.Step%every == 0 {
			must(0, group.Save(g, s))
		}
	}
	return fmt.Sprint(s.Hash)
}

// link is a seat, or the client, with what is on its way to and from the home.
type link struct {
	id   lease.ID
	seat *ranks.Seat // nil for the client
	up   []ranks.Mail
	down []ranks.Letter
}

type world struct {
	*rand.Rand
	config exchange.Config
	every  int
	now    time.Duration
	mint   lease.Mint
	home   *exchange.Exchange
	links  []*link

	disk, saving *exchange.Checkpoint
	restarts     int

	member     exchange.Member
	memberNext func() (*ranks.Call, bool)
	memberStop func()
	answer     *ranks.Answer // nil while the client's rank waits
}

func (w *world) clock() time.Duration { return w.now }

func (w *world) rank(ctx context.Context) (last ranks.Call) {
	defer func() {
		if p := recover(); p != nil {
			last = ranks.Call{Kind: ranks.Fail, Failure: &lease.Failure{Cause: fmt.Sprint(p)}}
		}
	}()
	return ranks.Call{Kind: ranks.Return, Parts: [][]byte{[]byte(program(ctx, w.every))}}
}

// reconnect loses all that was on the link.
func (w *world) reconnect(l *link) {
	w.home.Hear(ranks.Mail{Seat: l.id, Close: true}, w.now)
	if l.seat != nil {
		l.id = w.mint.Next()
	}
	l.up = []ranks.Mail{{Seat: l.id, Open: &ranks.Open{Host: "h"}}}
	l.down = nil
}

func (w *world) addSeat() {
	w.links = append(w.links, &link{id: w.mint.Next(), seat: &ranks.Seat{Context: context.Background(), Now: w.clock, Run: w.rank}})
	w.reconnect(w.links[len(w.links)-1])
}

func (w *world) strike() {
	switch fault := w.IntN(6); fault {
	case 0:
		w.config.Seed = w.Uint64()
		w.home = exchange.New(w.config, w.disk)
		w.saving = nil
		for _, l := range w.links {
			w.reconnect(l)
		}
	case 1:
		w.addSeat()
	default:
		w.reconnect(w.links[w.IntN(len(w.links))])
	}
}

func (w *world) stepMember(l *link) error {
	if len(l.down) > 0 {
		start, answer, err := w.member.Hear(l.down[0])
		l.down = l.down[1:]
		if err != nil {
			return err
		}
		if answer != nil {
			w.answer = answer
		} else if start != nil {
			w.startMember(*start)
		}
	} else if w.answer != nil {
		if call, ok := w.memberNext(); ok {
			w.member.Call(*call)
			if call.Wait {
				w.answer = nil
			}
		}
	}
	if calls := w.member.Flush(); calls != nil {
		l.up = append(l.up, ranks.Mail{Calls: calls})
	}
	return nil
}

func (w *world) startMember(start ranks.Start) {
	w.answer = &ranks.Answer{}
	w.memberNext, w.memberStop = iter.Pull(func(yield func(*ranks.Call) bool) {
		yield(new(w.rank(ranks.With(context.Background(), ranks.NewRank(start, w.clock, func(c *ranks.Call) (ranks.Answer, error) {
			if !yield(c) {
				return ranks.Answer{}, context.Canceled
			}
			return *w.answer, nil
		})))))
	})
}

// step does one thing, anywhere.
func (w *world) step() error {
	w.now += time.Duration(w.IntN(10)) * time.Millisecond
	switch l := w.links[w.IntN(len(w.links))]; {
	case w.saving != nil && w.IntN(20) == 0:
		w.disk = w.saving
		w.saving = nil
		w.home.Saved()
	case len(l.up) > 0 && w.IntN(2) == 0:
		w.home.Hear(l.up[0], w.now)
		l.up = l.up[1:]
	case l.seat == nil:
		return w.stepMember(l)
	case len(l.down) > 0 && w.IntN(2) == 0:
		l.seat.Hear(l.down[0])
		l.down = l.down[1:]
	default:
		if calls, _ := l.seat.Step(); calls != nil {
			l.up = append(l.up, ranks.Mail{Seat: l.id, Calls: calls})
		}
	}
	return nil
}

func (w *world) run(faults int) (results string, err error) {
	w.home = exchange.New(w.config, nil)
	w.memberStop = func() {}
	w.member.Log = 1 << 30
	if w.config.Member {
		w.links = []*link{{}}
		w.reconnect(w.links[0])
	}
	w.addSeat()
	defer func() {
		for _, l := range w.links {
			if l.seat != nil {
				l.seat.Close()
			}
		}
		w.memberStop()
	}()
	for range 1_000_000 {
		if faults > 0 && w.IntN(150) == 0 {
			faults--
			w.strike()
		} else if err := w.step(); err != nil {
			return "", err
		}
		e := w.home.Flush(w.now, func() int { return 1 })
		w.restarts += e.Restarts
		switch {
		case e.Fatal != nil:
			return "", errors.New(e.Fatal.Cause)
		case e.Results != nil:
			return fmt.Sprintf("%s %d", e.Results, e.Unread), nil
		case e.Save != nil:
			w.saving = e.Save
		}
		for _, letter := range e.Letters {
			if i := slices.IndexFunc(w.links, func(l *link) bool { return l.id == letter.Seat }); i >= 0 {
				w.links[i].down = append(w.links[i].down, letter)
			}
		}
	}
	return "", errors.New("the job hangs")
}

func TestFaults(t *testing.T) {
	restarts, wants := 0, map[int]string{}
	for seed := range *seeds {
		r := rand.New(rand.NewPCG(seed, 0))
		size := 1 + r.IntN(6)
		if wants[size] == "" {
			wants[size] = must((&world{Rand: rand.New(rand.NewPCG(0, 0)), every: 100, config: exchange.Config{Ranks: size, Log: 1 << 30}}).run(0))
		}
		w := &world{Rand: r, every: []int{1, 3, 100}[r.IntN(3)], config: exchange.Config{Ranks: size, Member: r.IntN(2) == 0, Log: []int{9000, 1 << 30}[r.IntN(2)]}}
		if got, err := w.run(r.IntN(30)); got != wants[size] || !strings.HasSuffix(got, fmt.Sprint(" ", size)) {
			t.Fatalf("seed %d, at %v: got %s, %v; want %s", seed, w.now, got, err, wants[size])
		}
		restarts += w.restarts
	}
	t.Log(restarts, "restarts")
	if restarts == 0 {
		t.Error("no fault struck")
	}
}

func TestCrashesCountEvenIfEachSendsAllRanksBack(t *testing.T) {
	home := exchange.New(exchange.Config{Ranks: 1, Log: 1}, nil)
	mint := lease.Mint{}
	flush := func() exchange.Effects { return home.Flush(0, func() int { return 1 }) }
	for crashes := 1; crashes <= 3; crashes++ {
		seat := mint.Next()
		home.Hear(ranks.Mail{Seat: seat, Open: &ranks.Open{}}, 0)
		letters := flush().Letters
		home.Hear(ranks.Mail{Seat: seat, Calls: []ranks.Call{{Token: letters[len(letters)-1].Start.Token, Kind: ranks.ToAll, Wait: true}}}, 0)
		flush()
		home.Crashed(lease.Failure{})
		home.Hear(ranks.Mail{Seat: seat, Close: true}, 0)
		if failed := flush().Fatal != nil; failed != (crashes == 3) {
			t.Fatalf("after %d crashes the job has failed: %v", crashes, failed)
		}
	}
}
