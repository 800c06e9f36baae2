package delivery

import (
	"log/slog"
	"slices"
	"time"

	"errand/internal/core/domain"
)

// NewForCluster returns an Outbox that sends only the messages of its own routes. In a cluster, any node can
// commit a message, and the node that holds the bot's connection sends it. hasLease is called before each attempt,
// and reports whether this node still holds its bots.
//
// Post takes only messages for its routes. Start, Load and LoadPending must not be called concurrently.
func NewForCluster(s Store, log *slog.Logger, fetchFile FetchFunc, hasLease func() bool) *Outbox {
	o := New(s, log, fetchFile)
	o.hasLease = hasLease
	return o
}

// Load queues those of the stored deliveries that are unfinished, and that have a route.
func (o *Outbox) Load(deliveries ...domain.Delivery) error {
	deliveries = o.withRoute(deliveries)
	if err := o.useLocalFiles(deliveries...); err != nil {
		return err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, d := range deliveries {
		if d.Ended.IsZero() {
			o.addOrUpdate(d)
		}
	}
	return nil
}

// LoadPending loads all unfinished deliveries. Call it when notifications from other nodes may have been lost.
func (o *Outbox) LoadPending() error {
	pending, err := o.store.ListPending()
	if err != nil {
		return err
	}
	return o.Load(pending...)
}

// IsStreaming reports whether this Outbox has the run's live message.
func (o *Outbox) IsStreaming(runID string) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.liveByRun[runID] != nil
}

// rememberFinished keeps a message from being added again for a minute, because it can be both posted and
// loaded. A resend has a later Bubble. The caller holds mu.
func (o *Outbox) rememberFinished(m *pendingMessage) {
	if time.Since(o.finishedSince) > time.Minute {
		o.finished, o.finishedSince = [2]map[string]int{{}, o.finished[0]}, time.Now()
	}
	o.finished[0][m.ID] = m.Progress.Bubble + 1
}

// withRoute returns the deliveries that have a route on this node.
func (o *Outbox) withRoute(deliveries []domain.Delivery) []domain.Delivery {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(deliveries), func(d domain.Delivery) bool { return o.routes[o.accountOf(d.To)] == nil })
}
