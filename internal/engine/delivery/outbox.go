package delivery

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"errand/internal/channel"
	"errand/internal/core/domain"
	"errand/internal/core/run"
	"errand/internal/core/trace"
	"errand/internal/storage/store"
	"errand/internal/text/i18n"
)

// Store is the part of the database that an Outbox uses.
type Store interface {
	// ListPending lists the unfinished deliveries, in the order in which they became due.
	ListPending() ([]domain.Delivery, error)
	Get(id string) (domain.Delivery, error)
	// Save stores a delivery's progress and state, and adds the events to its run's trace.
	Save(d domain.Delivery, events ...trace.Event) error
	// Reopen makes a failed delivery due again.
	Reopen(id string) (domain.Delivery, error)
	// MarkUnattempted records that these deliveries have not been sent yet.
	MarkUnattempted(ids []string) error
}

// A Route is a channel and its settings for sending.
type Route struct {
	Name        string
	Link        *channel.Link
	Phrases     *i18n.Phrases
	Placeholder string
	// NoDrafts shows nothing of a live message. DraftInterval, if set, is the time between two drafts, unless the
	// platform needs more.
	NoDrafts      bool
	DraftInterval time.Duration
	// NoRateLimit ignores the platform's rate limits for new messages.
	NoRateLimit bool
	// HoldUnconfirmed leaves an unconfirmed message for a person to check, instead of repeating it.
	HoldUnconfirmed bool
	// PrivateFolders are left out of the paths in a public chat's messages. An inner folder comes first.
	PrivateFolders []string
}

// activeRoute is a Route with its platform's limits and the state that all its chats share.
type activeRoute struct {
	Route
	channel.Limits
	limiter *rateLimiter
	// maybeDown is set by an unconfirmed attempt, and cleared by a confirmed attempt or a successful ping.
	maybeDown atomic.Bool
}

// An Outbox delivers each chat's messages in order. A slow or failing chat does not delay other chats.
// It is safe for concurrent use.
type Outbox struct {
	store     Store
	log       *slog.Logger
	fetchFile FetchFunc
	// hasLease is nil on a single node.
	hasLease func() bool

	ctx     context.Context
	cancel  context.CancelFunc
	workers sync.WaitGroup

	// mu guards the fields below, each queue's list of messages, and each message's latest update.
	mu      sync.Mutex
	started bool
	// unattempted has the ids of the messages that were posted while the Outbox was not started.
	unattempted []string
	routes      map[string]*activeRoute // by account
	queues      map[chatKey]*chatQueue
	// unrouted holds the messages that have no account and whose channel has no route. It has no goroutine.
	unrouted  *chatQueue
	liveByRun map[string]*pendingMessage
	byID      map[string]*pendingMessage
	dueCount  int
	// finished holds, in two generations, the first Bubble that is new for each message. Only a cluster fills it.
	finished      [2]map[string]int
	finishedSince time.Time
	// drained is set by Close, and closed when dueCount reaches zero.
	drained chan struct{}
}

// A FetchFunc returns a stored file with its current path on this node. The path in a delivery may be from another
// node, or from before a restore to another folder.
type FetchFunc func(channel.File) (channel.File, error)

// New returns an Outbox. It sends nothing until Start is called.
func New(s Store, log *slog.Logger, fetchFile FetchFunc) *Outbox {
	o := &Outbox{
		store: s, log: log, fetchFile: fetchFile,
		queues: map[chatKey]*chatQueue{}, liveByRun: map[string]*pendingMessage{}, byID: map[string]*pendingMessage{},
	}
	o.unrouted = &chatQueue{outbox: o}
	o.ctx, o.cancel = context.WithCancel(context.Background())
	return o
}

// SetRoutes replaces the routes. Messages for a bot without a route wait until it has a route again.
func (o *Outbox) SetRoutes(routes []Route) {
	o.mu.Lock()
	defer o.mu.Unlock()
	previous := o.routes
	o.routes = make(map[string]*activeRoute, len(routes))
	for _, settings := range routes {
		account := settings.Link.Account()
		r := &activeRoute{Route: settings, Limits: settings.Link.Limits()}
		switch old := previous[account]; {
		case r.NoRateLimit:
			r.limiter = newRateLimiter(nil)
		case old != nil && !old.NoRateLimit:
			r.limiter = old.limiter
		default:
			r.limiter = newRateLimiter(r.Rates)
		}
		o.routes[account] = r
	}
	for _, q := range o.queues {
		q.notify()
	}
	unrouted := o.unrouted.messages
	o.unrouted.messages = nil
	for _, m := range unrouted {
		o.enqueue(m)
	}
}

// Start loads the unfinished deliveries and begins sending. Call it after SetRoutes and before Post.
func (o *Outbox) Start() error {
	pending, err := o.store.ListPending()
	if o.hasLease != nil {
		pending = o.withRoute(pending)
	}
	if err == nil {
		err = o.useLocalFiles(pending...)
	}
	if err != nil {
		return fmt.Errorf("list the pending messages: %w", err)
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.started, o.unattempted = true, nil
	o.restore(pending)
	return nil
}

// useLocalFiles updates the paths of stored deliveries' files. A missing file is not an error here: sending it fails
// later, and the chat gets a notice.
func (o *Outbox) useLocalFiles(deliveries ...domain.Delivery) error {
	for _, d := range deliveries {
		if d.File == nil {
			continue
		}
		if local, err := o.fetchFile(*d.File); errors.Is(err, store.ErrEvicted) {
			return err
		} else if err == nil {
			*d.File = local
		}
	}
	return nil
}

// Post queues a message that has been committed: a new message, or the final text of a live message.
func (o *Outbox) Post(message run.Message) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.started && !message.Live {
		o.unattempted = append(o.unattempted, message.ID)
	}
	o.addOrUpdate(domain.Delivery{Message: message, Created: time.Now(), Progress: domain.DeliveryProgress{Idle: o.hasLease != nil && !message.Live}})
}

// addOrUpdate adds a new message, or gives a live message its final text. The caller holds mu.
func (o *Outbox) addOrUpdate(d domain.Delivery) {
	switch m := o.byID[d.ID]; {
	case m == nil && d.Progress.Bubble >= max(o.finished[0][d.ID], o.finished[1][d.ID]):
		o.add(d)
	case m != nil && !m.latest.due && !d.Live:
		if o.liveByRun[d.Run] == m {
			delete(o.liveByRun, d.Run)
		}
		m.queue.markDue(m, d.Message)
	}
}

// Resend queues a dead, held or unknown delivery again.
func (o *Outbox) Resend(id string) error {
	delivery, err := o.store.Reopen(id)
	if err == nil {
		err = o.useLocalFiles(delivery)
	}
	if err != nil {
		return err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.add(delivery)
	return nil
}

// Preview sets the answer so far, and a line about the current activity, on a run's live message. It never
// blocks. The chat shows the latest preview as often as the platform allows.
func (o *Outbox) Preview(runID, text, activity string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	m := o.liveByRun[runID]
	if m == nil {
		return
	}
	// If an unshown draft is already waiting for its turn, only the first words need to wake the queue.
	if !m.latest.dirty || isBlank(m.latest.text) {
		m.queue.notify()
	}
	m.latest.text, m.latest.activity, m.latest.dirty = text, activity, true
}

// add starts tracking a delivery. It returns nil if the Outbox is not running. The caller holds mu.
func (o *Outbox) add(delivery domain.Delivery) *pendingMessage {
	if !o.started || o.ctx.Err() != nil {
		return nil
	}
	if o.routes[o.accountOf(delivery.To)] == nil {
		o.log.Warn("a message waits for a bot that the config does not have", "delivery", delivery.ID, "to", delivery.To)
	}
	m := &pendingMessage{Delivery: delivery, savedProgress: delivery.Progress}
	o.byID[m.ID] = m
	o.enqueue(m)
	if m.Live {
		m.latest.dirty = true
		o.liveByRun[m.Run] = m
	} else {
		m.queue.markDue(m, m.Message)
	}
	return m
}

// enqueue appends a message to its chat's queue, and starts the queue if necessary. The caller holds mu.
func (o *Outbox) enqueue(m *pendingMessage) {
	key := chatKey{o.accountOf(m.To), m.To.Chat}
	q := o.queues[key]
	switch {
	case key.account == "" || o.ctx.Err() != nil:
		q = o.unrouted
	case q == nil:
		q = &chatQueue{outbox: o, chatKey: key, wake: make(chan struct{}, 1)}
		o.queues[key] = q
		o.workers.Go(q.run)
	}
	m.queue, q.messages = q, append(q.messages, m)
	q.notify()
}

// accountOf returns the destination's account, or else the account of the route with its channel's name.
func (o *Outbox) accountOf(to run.Destination) string {
	if to.Account == "" {
		for account, r := range o.routes {
			if r.Name == to.Channel {
				return account
			}
		}
	}
	return to.Account
}

// Close keeps sending until no message is due or ctx is done. The remaining messages, including the live
// ones, are sent after the next Start.
func (o *Outbox) Close(ctx context.Context) {
	o.mu.Lock()
	drained := make(chan struct{})
	if o.dueCount == 0 {
		close(drained)
	} else {
		o.drained = drained
	}
	o.mu.Unlock()
	select {
	case <-drained:
	case <-ctx.Done():
	}
	o.mu.Lock()
	o.cancel()
	unattempted := o.unattempted
	o.mu.Unlock()
	o.workers.Wait()
	if err := o.store.MarkUnattempted(unattempted); err != nil {
		o.log.Warn("messages that were never tried may be labelled as repeats", "error", err)
	}
}
