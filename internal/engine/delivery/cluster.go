package delivery

import (
	"errors"
	"log/slog"
	"slices"

	"errand/internal/core/domain"
	"errand/internal/core/errs"
)

// NewForCluster returns an Outbox that sends only the messages of its own routes. In a cluster, any node can
// commit a message, and the node that holds the bot's connection sends it. hasLease is called before each attempt,
// and reports whether this node still holds its bots.
//
// Do not call Post on this Outbox. It reads messages from the store in Start, Load and LoadPending, which must not
// be called concurrently.
func NewForCluster(s Store, log *slog.Logger, fetchFile FetchFunc, hasLease func() bool) *Outbox {
	o := New(s, log, fetchFile)
	o.hasLease = hasLease
	return o
}

// Load reads these deliveries from the store, and queues them in the given order.
func (o *Outbox) Load(ids []string) error {
	for _, id := range ids {
		// This check must come before the read, because a due message can finish at any moment.
		if o.isDue(id) {
			continue
		}
		delivery, err := o.store.Get(id)
		if err != nil && !errors.Is(err, errs.ErrNotFound) {
			return err
		}
		if err != nil || !delivery.Ended.IsZero() || !o.hasRoute(delivery) {
			continue
		}
		if err := o.useLocalFiles(delivery); err != nil {
			return err
		}
		o.addOrUpdate(delivery)
	}
	return nil
}

// LoadPending loads all unfinished deliveries. Call it when notifications from other nodes may have been lost.
func (o *Outbox) LoadPending() error {
	pending, err := o.store.ListPending()
	if err != nil {
		return err
	}
	var ids []string
	for _, delivery := range o.withRoute(pending) {
		ids = append(ids, delivery.ID)
	}
	return o.Load(ids)
}

// IsStreaming reports whether this Outbox has the run's live message.
func (o *Outbox) IsStreaming(runID string) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.liveByRun[runID] != nil
}

func (o *Outbox) isDue(id string) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.byID[id] != nil && o.byID[id].latest.due
}

func (o *Outbox) addOrUpdate(delivery domain.Delivery) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if m := o.byID[delivery.ID]; m == nil {
		o.add(delivery)
	} else if !delivery.Live {
		delete(o.liveByRun, delivery.Run)
		m.queue.markDue(m, delivery.Message)
	}
}

func (o *Outbox) hasRoute(d domain.Delivery) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.routes[o.accountOf(d.To)] != nil
}

// withRoute removes the deliveries that have no route on this node.
func (o *Outbox) withRoute(deliveries []domain.Delivery) []domain.Delivery {
	return slices.DeleteFunc(deliveries, func(d domain.Delivery) bool { return !o.hasRoute(d) })
}
