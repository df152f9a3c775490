package guest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/javelin/javelin/internal/protocol/codec"
	"github.com/javelin/javelin/internal/slot/port"
)

type keeperKey struct{}

// keeper keeps the running leaf's state in the ledger.
type keeper interface {
	save(state []byte) error
	restore() ([]byte, error)
}

// Save is work.Save. Outside a slot it only checks that state could be saved.
func Save[S any](ctx context.Context, state S) error {
	if err := save(ctx, state); err != nil {
		return fmt.Errorf("work.Save: %w", err)
	}
	return nil
}

func save[S any](ctx context.Context, state S) error {
	if port.HoldsLock(ctx) {
		return errors.New("a leaf can't save once it holds a lock, since its changes count only with its result; " +
			"lock after the last Save")
	}
	c, err := codec.Cached[S]()
	if err != nil {
		return err
	}
	var buf bytes.Buffer
	if err := c.Append(&buf, &state); err != nil {
		return err
	}
	k, inSlot := ctx.Value(keeperKey{}).(keeper)
	if !inSlot {
		return nil
	}
	return k.save(buf.Bytes())
}

// Restore is work.Restore.
func Restore[S any](ctx context.Context, state *S) (found bool, err error) {
	found, err = restore(ctx, state)
	if err != nil {
		return false, fmt.Errorf("work.Restore: %w", err)
	}
	return found, nil
}

// restore leaves state as it is unless it finds a whole one.
func restore[S any](ctx context.Context, state *S) (found bool, err error) {
	c, err := codec.Cached[S]()
	if err != nil {
		return false, err
	}
	k, inSlot := ctx.Value(keeperKey{}).(keeper)
	if !inSlot {
		return false, nil
	}
	data, err := k.restore()
	if err != nil || len(data) == 0 {
		return false, err
	}
	var saved S
	if _, err := c.Next(data, &saved); err != nil {
		return false, err
	}
	*state = saved
	return true, nil
}

// abandon unwinds a leaf whose slot has been given other work.
func (w *walk[W, R]) abandon() {
	w.method = "Do"
	w.abandoned.Store(true)
	panic(errAbandoned)
}

// enter is called from inside a leaf. The first time, it notes the leaf as it is,
// since the leaf may go on to use its own fields as scratch memory.
func (w *walk[W, R]) enter() error {
	switch {
	case w.abandoned.Load():
		w.abandon()
	case w.method != "Do":
		return errors.New("only Do may call it")
	case w.pristine != nil:
		return nil
	}
	var leaf bytes.Buffer
	if err := w.Pieces.Append(&leaf, &w.top().todo()[0]); err != nil {
		return fmt.Errorf("the piece can't be sent: %w", err)
	}
	w.pristine = leaf.Bytes()
	return nil
}

func (w *walk[W, R]) restore() ([]byte, error) { return w.saved, w.enter() }

func (w *walk[W, R]) save(state []byte) error {
	if err := w.enter(); err != nil {
		return err
	}
	w.saved = state
	w.measure(w.Now())
	if w.muted() {
		return nil
	}
	// Encode the leaf as it began. The running Do has its own copy.
	f := w.top()
	var leaf W
	if _, err := w.Pieces.Next(w.pristine, &leaf); err != nil {
		return err
	}
	f.parts = slices.Concat(f.parts[:f.next], []W{leaf}, f.todo()[1:])
	w.news.Within = true
	goOn := w.report(keepLeaf, true)
	if !goOn {
		w.abandon()
	}
	if w.reply.Yield {
		w.report(keepNothing, false)
		w.abandon()
	}
	return nil
}
