package agent

import (
	"cmp"
	"context"
	"sync"
	"time"
)

// Calls tracks an adapter's running calls, so that its Close can cancel them and wait for them.
type Calls struct {
	ctx     context.Context
	cancel  context.CancelCauseFunc
	running sync.RWMutex // read-locked by each call
}

// NewCalls returns an open Calls.
func NewCalls() *Calls {
	c := new(Calls)
	c.ctx, c.cancel = context.WithCancelCause(context.Background())
	return c
}

// Context returns a context that ends at Close.
func (c *Calls) Context() context.Context { return c.ctx }

// Run calls f with a context that also ends at Close, or when f calls cancel. If f fails after its
// context has ended, Run returns the cause instead. After Close, Run does not call f.
func (c *Calls) Run(ctx context.Context, f func(ctx context.Context, cancel context.CancelCauseFunc) error) error {
	c.running.RLock()
	defer c.running.RUnlock()
	if err := cmp.Or(context.Cause(ctx), context.Cause(c.ctx)); err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(c.ctx, func() { cancel(context.Cause(c.ctx)) })()
	if err := f(ctx, cancel); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return nil
}

// Close cancels the running calls with this cause, and waits for them.
func (c *Calls) Close(cause error) {
	c.cancel(cause)
	c.running.Lock()
	defer c.running.Unlock()
}

// Sleep pauses a call. It returns the cause if ctx ends first.
func Sleep(ctx context.Context, pause time.Duration) error {
	select {
	case <-time.After(pause):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
