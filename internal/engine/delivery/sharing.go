package delivery

import (
	"errors"
	"log/slog"
	"slices"

	"errand/internal/channel"
	"errand/internal/core/run"
	"errand/internal/storage/store"
)

// ClusterDeps is what an Outbox needs where other nodes commit messages too, and deliver those of other bots.
type ClusterDeps struct {
	// HasLease reports whether this node is sure to hold its bots still. It is asked before each attempt.
	HasLease func() bool
	// FetchFile returns a file as it is on this node.
	FetchFile func(channel.File) (channel.File, error)
}

// NewForCluster returns an Outbox for only the messages of its routes. Nothing is posted to it: it learns of
// them by Start, Load and Survey, which are called one at a time.
func NewForCluster(s *store.Store, log *slog.Logger, sharing ClusterDeps) *Outbox {
	o := New(s, log)
	o.sharing = &sharing
	return o
}

// Load reads what has been committed of some messages, and takes it in that order.
func (o *Outbox) Load(ids []string) error {
	for _, id := range ids {
		// Asked before the read, since one that is due may end at any moment.
		if o.isDue(id) {
			continue
		}
		stored, err := o.store.Delivery(id)
		if errors.Is(err, run.ErrNotFound) || err == nil && !stored.Ended.IsZero() {
			continue
		}
		var taken []store.Delivery
		if err == nil {
			taken, err = o.ours([]store.Delivery{stored})
		}
		if err != nil {
			return err
		}
		for _, delivery := range taken {
			o.take(delivery)
		}
	}
	return nil
}

// LoadPending catches up with all that is owed, for when news of it may have been lost.
func (o *Outbox) LoadPending() error {
	owed, err := o.store.Owed()
	if err != nil {
		return err
	}
	var ids []string
	for _, delivery := range o.routed(owed) {
		ids = append(ids, delivery.ID)
	}
	return o.Load(ids)
}

// HasLive reports whether a run's live message is here.
func (o *Outbox) HasLive(runID string) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.live[runID] != nil
}

func (o *Outbox) isDue(id string) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.items[id] != nil && o.items[id].mail.due
}

func (o *Outbox) take(delivery store.Delivery) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if d := o.items[delivery.ID]; d == nil {
		o.add(delivery)
	} else if !delivery.Live {
		delete(o.live, delivery.Run)
		d.lane.fallDue(d, delivery.Message)
	}
}

func (o *Outbox) routed(deliveries []store.Delivery) []store.Delivery {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.DeleteFunc(deliveries, func(d store.Delivery) bool { return o.routes[o.accountOf(d.To)] == nil })
}

// ours keeps the deliveries that have a route here, and brings their files.
func (o *Outbox) ours(deliveries []store.Delivery) ([]store.Delivery, error) {
	deliveries = o.routed(deliveries)
	for _, d := range deliveries {
		if d.File == nil {
			continue
		}
		// A file that cannot be had is refused when it is sent, and its chat is told.
		if here, err := o.sharing.FetchFile(*d.File); errors.Is(err, store.ErrEvicted) {
			return nil, err
		} else if err == nil {
			*d.File = here
		}
	}
	return deliveries, nil
}
