// Package queue keeps received messages in memory, in order, until the inbox has stored them. It serves
// adapters whose platform does not redeliver a message, or redelivers it late and out of order.
package queue

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"errand/internal/channel"
)

const (
	maxMessages     = 10_000
	defaultMaxBytes = 32 << 20
	maxBatch        = 256

	firstBackoff = 50 * time.Millisecond
	maxBackoff   = 5 * time.Second
	// finalDrainTimeout is how long FinalDrain keeps trying.
	finalDrainTimeout = 3 * time.Second
)

// ErrFull is the error for an adapter to report when Full returns true.
var ErrFull = fmt.Errorf("%d messages or %d MiB already wait to be stored", maxMessages, defaultMaxBytes>>20)

// An Entry is a message that waits to be stored. Only Message is required.
type Entry struct {
	Message *channel.Message
	// Ready is closed once the adapter has finished filling in Message. Later entries wait for that, so it
	// must happen within seconds.
	Ready <-chan struct{}
	// OnStored is called after the inbox has stored the message.
	OnStored func()
	// ExtraBytes is the memory that the entry holds besides Message.
	ExtraBytes int

	size int
}

func (e Entry) isPending() bool { return e.Ready != nil && !channel.IsClosed(e.Ready) }

// A Queue outlives each connection. Any goroutine may add entries, but only one at a time may store them.
type Queue struct {
	// MaxBytes is the size at which the queue is full. It may be changed only while the queue is not in use.
	MaxBytes int

	platform string
	log      *slog.Logger
	added    chan struct{}

	mu      sync.Mutex
	entries []Entry
	bytes   int
}

// New returns an empty queue. The platform's name appears in log messages.
func New(platform string, log *slog.Logger) *Queue {
	return &Queue{MaxBytes: defaultMaxBytes, platform: platform, log: log, added: make(chan struct{}, 1)}
}

// Add appends an entry, even if the queue is full. The adapter must check Full and stop taking messages.
func (q *Queue) Add(e Entry) {
	e.size = e.ExtraBytes + len(e.Message.Text) + len(e.Message.Quote)
	for _, attachment := range e.Message.Attachments {
		e.size += len(attachment.Ref)
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.entries = append(q.entries, e)
	q.bytes += e.size
	select {
	case q.added <- struct{}{}:
	default:
	}
}

// Full reports whether the queue has reached its limit of messages or of bytes.
func (q *Queue) Full() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.entries) >= maxMessages || q.bytes >= q.MaxBytes
}

// Run stores entries as they are added, until stop is closed.
func (q *Queue) Run(ctx context.Context, inbox channel.Receiver, stop <-chan struct{}) {
	for q.Drain(ctx, inbox, stop) {
		select {
		case <-q.added:
		case <-stop:
			return
		}
	}
}

// Drain stores all entries, and retries with a backoff after each error. It returns false if stop is closed
// before the queue is empty.
func (q *Queue) Drain(ctx context.Context, inbox channel.Receiver, stop <-chan struct{}) bool {
	for backoff := firstBackoff; ; backoff = min(2*backoff, maxBackoff) {
		err := q.Flush(ctx, inbox)
		if err == nil {
			return true
		}
		if ctx.Err() == nil {
			q.log.Warn("messages from "+q.platform+" are not stored yet and wait in memory", "error", err)
		}
		select {
		case <-time.After(backoff):
		case <-stop:
			return false
		}
	}
}

// FinalDrain is the last attempt to store the entries before Listen returns. It runs even if ctx is done,
// and then logs how many messages are lost.
func (q *Queue) FinalDrain(ctx context.Context, inbox channel.Receiver) {
	drainCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), finalDrainTimeout)
	defer cancel()
	if !q.Drain(drainCtx, inbox, drainCtx.Done()) && ctx.Err() != nil {
		q.log.Error("stopping with messages from "+q.platform+" that could not be stored; their senders must write again",
			"messages", len(q.waiting()))
	}
}

// Flush stores entries in batches until the queue is empty or the inbox fails.
func (q *Queue) Flush(ctx context.Context, inbox channel.Receiver) error {
	for batch := q.nextBatch(); len(batch) > 0; batch = q.nextBatch() {
		if err := inbox.Receive(ctx, uniqueMessages(batch)); err != nil {
			return err
		}
		q.remove(len(batch))
		for _, e := range batch {
			if e.OnStored != nil {
				e.OnStored()
			}
		}
	}
	return nil
}

// waiting returns the current entries. The caller may read them without the lock, because Add only appends.
func (q *Queue) waiting() []Entry {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.entries
}

// nextBatch waits until the first entry is ready, and returns it with the ready entries that follow it.
func (q *Queue) nextBatch() []Entry {
	if entries := q.waiting(); len(entries) > 0 && entries[0].Ready != nil {
		<-entries[0].Ready
	}
	batch := q.waiting()
	batch = batch[:min(len(batch), maxBatch)]
	if i := slices.IndexFunc(batch, Entry.isPending); i >= 0 {
		return batch[:i]
	}
	return batch
}

func (q *Queue) remove(count int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, e := range q.entries[:count] {
		q.bytes -= e.size
	}
	q.entries = q.entries[count:]
	if len(q.entries) == 0 {
		q.entries = nil // Release the stored messages.
	}
}

// uniqueMessages leaves out repeats, which a platform sends when a message has waited too long.
func uniqueMessages(batch []Entry) []channel.Message {
	messages := make([]channel.Message, 0, len(batch))
	seen := map[[2]string]bool{}
	for _, e := range batch {
		if key := [2]string{e.Message.ReplyTo.Chat, e.Message.ID}; !seen[key] {
			seen[key] = true
			messages = append(messages, *e.Message)
		}
	}
	return messages
}
