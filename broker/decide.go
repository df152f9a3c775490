package broker

import (
	"context"
	"log/slog"

	"github.com/javelin/javelin/internal/dispatch"
)

// decide is the one way to the core. It reports an event under the lock, and carries out what follows without it.
func (b *Broker) decide(event func(core *dispatch.Dispatcher)) {
	effects, logs := b.step(event)
	for _, record := range logs {
		_ = b.config.Log.Handler().Handle(context.Background(), record) // as slog.Logger ignores it too
	}
	if effects.Save {
		signal(b.saveWanted)
	}
	for _, ban := range effects.Bans {
		b.roster.Ban(ban.Host, ban.Lifted)
	}
	b.counts.add(&effects.Counts)
}

// step also hands on the effects whose queues the lock guards.
func (b *Broker) step(event func(core *dispatch.Dispatcher)) (dispatch.Effects, []slog.Record) {
	b.mu.Lock()
	defer b.mu.Unlock()
	event(b.core)
	effects := b.core.Flush()

	if effects.Wake != 0 && effects.Wake != b.alarmAt {
		b.alarmAt = effects.Wake
		b.alarm.Reset(effects.Wake - b.clock.Now())
	}
	if len(effects.Reads) > 0 {
		b.reads = append(b.reads, effects.Reads...)
		signal(b.readsWanted)
	}
	for _, fetch := range effects.Fetches {
		up := b.uplinks[fetch.Parent]
		up.fetches.Go(func() { b.fetchGuest(up, fetch) })
	}
	return effects, b.logs.take()
}

// ask is decide for an event that has an answer.
func ask[T any](b *Broker, event func(core *dispatch.Dispatcher) T) (answer T) {
	b.decide(func(core *dispatch.Dispatcher) { answer = event(core) })
	return answer
}

// signal wakes the goroutine that waits on a channel with room for one.
func signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

// heldLogs keeps what the core logs until the lock is free, since a log's writer may block.
type heldLogs struct{ records []slog.Record }

func (l *heldLogs) logger(to slog.Handler) *slog.Logger {
	return slog.New(holdingHandler{Handler: to, logs: l})
}

func (l *heldLogs) take() []slog.Record {
	records := l.records
	l.records = nil
	return records
}

type holdingHandler struct {
	slog.Handler
	logs *heldLogs
}

func (h holdingHandler) Handle(_ context.Context, record slog.Record) error {
	h.logs.records = append(h.logs.records, record.Clone())
	return nil
}
