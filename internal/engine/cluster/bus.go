package cluster

import (
	"context"
	"encoding/json"
	"sync"

	"errand/internal/storage/store"
)

// A bus broadcasts signals to all nodes, in each sender's order. Signals are lost if the sender dies or the
// listener's connection breaks, so a subscriber must also read the database again at each resync.
type bus struct {
	// handlers is keyed by topic. All handlers are registered before connect is called.
	handlers map[string]func(json.RawMessage)

	mu            sync.Mutex
	unsent        []envelope
	pending       chan struct{}
	stop, stopped chan struct{}
}

type envelope struct {
	Topic string          `json:"topic"`
	Body  json.RawMessage `json:"body"`
}

// A batch is the signals that a node sends in one notification.
type batch struct {
	From    string     `json:"from"`
	Signals []envelope `json:"signals"`
}

func newBus() *bus {
	return &bus{handlers: map[string]func(json.RawMessage){}, pending: make(chan struct{}, 1), stop: make(chan struct{})}
}

// A topic is one kind of signal.
type topic[T any] struct {
	bus    *bus
	name   string
	handle func(T)
}

// newTopic registers handle for a topic's signals. handle must not block.
func newTopic[T any](b *bus, name string, handle func(T)) topic[T] {
	b.handlers[name] = func(body json.RawMessage) {
		var signal T
		if json.Unmarshal(body, &signal) == nil {
			handle(signal)
		}
	}
	return topic[T]{b, name, handle}
}

// publish handles a signal on this node at once, and sends it to the other nodes.
func (t topic[T]) publish(value T) {
	t.handle(value)
	t.publishRemote(value)
}

func (t topic[T]) publishRemote(value T) {
	b, body := t.bus, mustJSON(value)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.unsent = append(b.unsent, envelope{t.name, body})
	signal(b.pending)
}

// mustJSON marshals one of Errand's own types, which cannot fail.
func mustJSON(value any) json.RawMessage {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return text
}

// connect returns once the node is listening. It calls resync after every connect and reconnect.
func (b *bus) connect(s *store.Cluster, resync func()) error {
	listening := make(chan struct{}, 1)
	go s.Listen(func() { resync(); signal(listening) }, func(text string) {
		var received batch
		if json.Unmarshal([]byte(text), &received) != nil || received.From == s.ID {
			return
		}
		for _, e := range received.Signals {
			if handle := b.handlers[e.Topic]; handle != nil { // a newer node may have more topics
				handle(e.Body)
			}
		}
	})
	b.stopped = make(chan struct{})
	go b.sendLoop(s)
	select {
	case <-listening:
		return nil
	case <-s.Context().Done():
		return context.Cause(s.Context())
	}
}

func (b *bus) sendLoop(s *store.Cluster) {
	defer close(b.stopped)
	for stopping := false; !stopping; {
		select {
		case <-b.pending:
		case <-b.stop:
			stopping = true
		}
		b.mu.Lock()
		signals := b.unsent
		b.unsent = nil
		b.mu.Unlock()
		if len(signals) > 0 && s.Signal(string(mustJSON(batch{s.ID, signals}))) != nil {
			s.Abandon() // the other nodes resync once this node is gone
		}
	}
}

// close sends the remaining signals, and stops the sender.
func (b *bus) close() {
	close(b.stop)
	if b.stopped != nil {
		<-b.stopped
	}
}
