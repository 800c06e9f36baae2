package channeltest

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"errand/internal/channel"
)

// bufferSize is how many events of each kind a Listener can hold before the test reads them.
const bufferSize = 1 << 14

// A Listener is a channel.Inbox for tests. It keeps a channel listening and records its events.
type Listener struct {
	// Failing makes Receive fail.
	Failing atomic.Bool
	// Stop stops listening and waits for Listen to return. It is also called when the test ends.
	Stop func()

	t         testing.TB
	bookmark  atomic.Value
	state     channel.State
	connected chan struct{}
	stored    chan channel.Message
	refused   chan []channel.Message
	ended     chan error
}

// Listen calls ch.Listen in the background. It calls it again a second after each return, until the error is
// a FatalError.
func Listen(t testing.TB, ch channel.Channel) *Listener { return listen(t, ch, "", newState()) }

func newState() channel.State {
	return channel.State{Durable: new(channel.MemoryValues), Volatile: new(channel.MemoryValues)}
}

func listen(t testing.TB, ch channel.Channel, bookmark string, state channel.State) *Listener {
	l := &Listener{
		t:         t,
		state:     state,
		connected: make(chan struct{}, bufferSize),
		stored:    make(chan channel.Message, bufferSize),
		refused:   make(chan []channel.Message, bufferSize),
		ended:     make(chan error, bufferSize),
	}
	l.bookmark.Store(bookmark)
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		for ctx.Err() == nil {
			err := ch.Listen(ctx, l)
			l.ended <- err
			if _, fatal := errors.AsType[*channel.FatalError](err); fatal {
				return
			}
			select {
			case <-time.After(time.Second):
			case <-ctx.Done():
			}
		}
	})
	l.Stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(l.Stop)
	return l
}

// Connected implements channel.Inbox.
func (l *Listener) Connected() { l.connected <- struct{}{} }

// Receive implements channel.Inbox.
func (l *Listener) Receive(ctx context.Context, messages []channel.Message) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if l.Failing.Load() {
		l.refused <- messages
		return errors.New("the disk is full")
	}
	for _, m := range messages {
		l.stored <- m
	}
	return nil
}

// Bookmark implements channel.Inbox.
func (l *Listener) Bookmark() (string, error) {
	bookmark, _ := l.bookmark.Load().(string)
	return bookmark, nil
}

// SetBookmark implements channel.Inbox.
func (l *Listener) SetBookmark(bookmark string) error {
	if l.Failing.Load() {
		return errors.New("the disk is full")
	}
	l.bookmark.Store(bookmark)
	return nil
}

// State implements channel.Inbox.
func (l *Listener) State() channel.State { return l.state }

// AddNode simulates another node of a cluster: it also listens to ch, with the same State.
func (l *Listener) AddNode(ch channel.Channel) *Listener { return listen(l.t, ch, "", l.state) }

// Restart simulates a restart: it stops listening, calls whileDown, and listens to ch with the same bookmark
// and durable values.
func (l *Listener) Restart(ch channel.Channel, whileDown func()) *Listener {
	l.Stop()
	whileDown()
	bookmark, _ := l.Bookmark()
	return listen(l.t, ch, bookmark, channel.State{Durable: l.state.Durable, Volatile: new(channel.MemoryValues)})
}

// WaitConnected waits for the next call of Connected.
func (l *Listener) WaitConnected() {
	l.t.Helper()
	next(l.t, l.connected, "a connection")
}

// NextMessage waits for the next stored message.
func (l *Listener) NextMessage() channel.Message {
	l.t.Helper()
	return next(l.t, l.stored, "a message")
}

// NextFailedBatch waits for the next batch that Receive fails to store.
func (l *Listener) NextFailedBatch() []channel.Message {
	l.t.Helper()
	return next(l.t, l.refused, "a batch to refuse")
}

// WaitDisconnect waits for the next time that Listen returns, and returns its error.
func (l *Listener) WaitDisconnect() error {
	l.t.Helper()
	err := next(l.t, l.ended, "Listen to return")
	if err == nil {
		l.t.Fatal("Listen returned without a reason")
	}
	return err
}

// Unseen returns the number of connections, messages and disconnections that the test has not waited for.
func (l *Listener) Unseen() int { return len(l.connected) + len(l.stored) + len(l.ended) }

func next[T any](t testing.TB, from <-chan T, what string) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(defaultWaitTimeout):
		t.Fatalf("gave up waiting for %s", what)
	}
	return value
}

// WantRefusal fails the test unless err is a Refusal for that reason.
func WantRefusal(t testing.TB, err error, reason channel.Reason) *channel.Refusal {
	t.Helper()
	refusal, ok := errors.AsType[*channel.Refusal](err)
	if !ok || refusal.Reason != reason {
		t.Fatalf("got %v (%#v), want a refusal for reason %d", err, refusal, reason)
	}
	return refusal
}

// WantUnknown fails the test unless err means that the outcome of a send is unknown.
func WantUnknown(t testing.TB, err error) {
	t.Helper()
	if _, refused := errors.AsType[*channel.Refusal](err); err == nil || refused {
		t.Fatalf("got %v (refusal: %t), want an unknown outcome", err, refused)
	}
}

// ReceiverFunc adapts a function to channel.Receiver. It stores no bookmark.
type ReceiverFunc func(messages []channel.Message) error

// Receive calls the function.
func (r ReceiverFunc) Receive(_ context.Context, messages []channel.Message) error {
	return r(messages)
}

// Bookmark is always empty.
func (ReceiverFunc) Bookmark() (string, error) { return "", nil }

// SetBookmark does nothing.
func (ReceiverFunc) SetBookmark(string) error { return nil }

// State returns a new, empty State.
func (ReceiverFunc) State() channel.State { return newState() }
