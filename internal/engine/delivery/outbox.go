// Package delivery takes what runs owe to chats, and sees each message through to the platform's
// receipt. Streaming, pacing, splitting, rolling over, retrying and falling back all live here, for
// every platform; docs/delivery.md states the promise that they keep.
package delivery

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"errand/internal/channel"
	"errand/internal/core/run"
	"errand/internal/storage/store"
	"errand/internal/text/i18n"
)

// A Route is a channel with its settings for sending.
type Route struct {
	Name        string
	Link        *channel.Link
	Phrases     *i18n.Phrases
	Placeholder string
	// NoRateLimit lifts the platform's rates. Hold leaves an unconfirmed send to a person.
	NoRateLimit, HoldUnconfirmed bool
}

type route struct {
	Route
	channel.Limits
	pacer *pacer
	// maybeDown is set by an attempt with an unknown outcome, and cleared by a receipt or a successful ping.
	maybeDown atomic.Bool
}

// An Outbox delivers messages, each chat's in order and no chat's behind another's.
// It is safe for concurrent use.
type Outbox struct {
	store *store.Store
	log   *slog.Logger
	// sharing is nil unless other nodes commit messages too.
	sharing *ClusterDeps

	life    context.Context
	end     context.CancelFunc
	workers sync.WaitGroup

	// mu guards these, each lane's list, and each item's mailbox.
	mu      sync.Mutex
	started bool
	// untried has the ids of the messages that were posted with no Start.
	untried []string
	routes  map[string]*route // by account
	lanes   map[laneKey]*lane
	// unplaced has no goroutine. It keeps the messages that name only a channel, which has no route.
	unplaced *lane
	live     map[string]*item // by run
	items    map[string]*item // by id
	due      int
	drained  chan struct{} // closed when nothing is due
}

// New returns an Outbox that leaves every message in the ledger until it is started.
func New(s *store.Store, log *slog.Logger) *Outbox {
	o := &Outbox{store: s, log: log, lanes: map[laneKey]*lane{}, live: map[string]*item{}, items: map[string]*item{}}
	o.unplaced = &lane{outbox: o}
	o.life, o.end = context.WithCancel(context.Background())
	return o
}

// SetRoutes replaces the routes. The messages of a bot that has none wait until it has one again.
func (o *Outbox) SetRoutes(routes []Route) {
	o.mu.Lock()
	defer o.mu.Unlock()
	next := make(map[string]*route, len(routes))
	for _, settings := range routes {
		account := settings.Link.Account()
		r := &route{Route: settings, Limits: settings.Link.Limits()}
		if old := o.routes[account]; old != nil && old.NoRateLimit == r.NoRateLimit {
			r.pacer = old.pacer
		} else if r.pacer = new(pacer); !r.NoRateLimit {
			r.pacer.rates = r.Rates
		}
		next[account] = r
	}
	o.routes = next
	for _, l := range o.lanes {
		l.signal()
	}
	unplaced := o.unplaced.items
	o.unplaced.items = nil
	for _, d := range unplaced {
		o.place(d)
	}
}

// Start takes up whatever is owed. It comes after SetRoutes, and before anything is posted.
func (o *Outbox) Start() error {
	owed, err := o.store.Owed()
	if err == nil && o.sharing != nil {
		owed, err = o.ours(owed)
	}
	if err != nil {
		return fmt.Errorf("list the messages that are owed: %w", err)
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.started, o.untried = true, nil
	// Runs that share a commit post in any order, so the ledger cannot say whose message went first.
	// It can for the messages of one run.
	type queue struct {
		lane *lane
		run  string
	}
	led := map[queue]bool{}
	for _, delivery := range owed {
		d := o.add(delivery)
		if d == nil {
			continue
		}
		d.inherited = true
		if q := (queue{d.lane, cmp.Or(d.Run, d.ID)}); !d.Live && (!led[q] || d.lane == o.unplaced) {
			d.suspect, led[q] = true, true
		}
	}
	return nil
}

// Post hands over a message that has been committed: a new one, or the text of a live one.
func (o *Outbox) Post(message run.Message) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.started && !message.Live {
		o.untried = append(o.untried, message.ID)
	}
	if d := o.live[message.Run]; d != nil && d.ID == message.ID {
		delete(o.live, message.Run)
		d.lane.fallDue(d, message)
		return
	}
	o.add(store.Delivery{Message: message, Created: time.Now()})
}

// Resend makes a delivery due again that has ended otherwise than accepted.
func (o *Outbox) Resend(id string) error {
	delivery, err := o.store.Reopen(id)
	if err == nil {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.add(delivery)
	}
	return err
}

// Preview gives a run's live message the answer so far, and a line on what is going on. It never
// waits: the chat is shown the latest whenever its pace allows.
func (o *Outbox) Preview(runID, text, activity string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	d := o.live[runID]
	if d == nil {
		return
	}
	news := !d.mail.unread || isBlank(d.mail.text)
	d.mail.text, d.mail.activity, d.mail.unread = text, activity, true
	if news {
		d.lane.signal()
	}
}

func (o *Outbox) add(delivery store.Delivery) *item {
	if !o.started || o.life.Err() != nil {
		return nil
	}
	if o.routes[o.accountOf(delivery.To)] == nil {
		o.log.Warn("a message waits for a bot that the config does not have", "delivery", delivery.ID, "to", delivery.To)
	}
	d := &item{Delivery: delivery, saved: delivery.Progress}
	o.items[d.ID] = d
	o.place(d)
	if d.Live {
		d.mail.unread = true
		o.live[d.Run] = d
	} else {
		d.lane.fallDue(d, d.Message)
	}
	return d
}

// place puts an item at the end of its chat's lane, which it starts if need be.
func (o *Outbox) place(d *item) {
	key := laneKey{o.accountOf(d.To), d.To.Chat}
	switch d.lane = o.lanes[key]; {
	case key.account == "" || o.life.Err() != nil:
		d.lane = o.unplaced
	case d.lane == nil:
		d.lane = &lane{outbox: o, laneKey: key, wake: make(chan struct{}, 1)}
		o.lanes[key] = d.lane
		o.workers.Go(d.lane.loop)
	}
	d.lane.items = append(d.lane.items, d)
	d.lane.signal()
}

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

// Close goes on delivering until nothing is due or ctx is done. The rest, and the live messages, are
// left for the next Start.
func (o *Outbox) Close(ctx context.Context) {
	o.mu.Lock()
	drained := make(chan struct{})
	if o.due == 0 {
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
	o.end()
	untried := o.untried
	o.mu.Unlock()
	o.workers.Wait()
	if err := o.store.Rest(untried); err != nil {
		o.log.Warn("messages that were never tried may be labelled as repeats", "error", err)
	}
}
