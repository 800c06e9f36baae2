package cluster

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"errand/internal/channel"
	"errand/internal/core/errs"
	"errand/internal/core/run"
	"errand/internal/engine/delivery"
	"errand/internal/storage/store"
)

// A Bot is a channel in this node's config, with the receiver of its incoming messages.
type Bot struct {
	delivery.Route
	Receiver channel.Receiver
}

// Bots connects each bot on the node that has its lock, and sends the bot's messages from there. A bot that
// takes callbacks receives on every node. Bots implements runner.Outbox.
type Bots struct {
	// Fetch and Mask must be set before the node starts. Mask hides secrets in the health that the node reports.
	Fetch delivery.FetchFunc
	Mask  func(string) string

	node     *Node
	previews previewWriter
	changed  chan struct{}
	// reconciling is held while bots are taken or given up. It guards connections and closed.
	reconciling sync.Mutex
	connections channel.Connections
	closed      bool

	mu         sync.Mutex
	configured map[string]Bot              // by account
	held       map[string]*delivery.Outbox // by account
	// toLoad holds the changes by other nodes, oldest first. The zero Change stands for all pending messages.
	toLoad []store.Change
}

func newBots(n *Node) *Bots {
	return &Bots{
		node: n, previews: previewWriter{node: n, next: map[string]*store.Preview{}}, changed: make(chan struct{}, 1),
		held: map[string]*delivery.Outbox{},
	}
}

// Configure replaces the bots that this node can connect. The next heartbeat applies that.
func (b *Bots) Configure(bots map[string]Bot) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.configured = bots
}

func (b *Bots) snapshot() (map[string]Bot, map[string]*delivery.Outbox) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.configured, maps.Clone(b.held)
}

// reconcile takes the bots that no node holds, and gives up those that have left the config.
func (b *Bots) reconcile() (err error) {
	b.reconciling.Lock()
	defer b.reconciling.Unlock()
	if b.closed {
		return nil
	}
	configured, held := b.snapshot()
	wanted := map[*channel.Link]channel.Receiver{}
	for account, bot := range configured {
		if held[account] == nil {
			var failure error
			held[account], failure = b.take(account, bot)
			err = errors.Join(err, failure)
		} else {
			held[account].SetRoutes([]delivery.Route{bot.Route})
		}
		if _, takesCallbacks := bot.Link.Channel.(http.Handler); takesCallbacks || held[account] != nil {
			wanted[bot.Link] = bot.Receiver
		}
	}
	ctx, cancel := context.WithTimeout(b.node.ctx, heartbeatInterval)
	defer cancel()
	maps.DeleteFunc(held, func(account string, _ *delivery.Outbox) bool { return configured[account].Link != nil })
	return errors.Join(err, b.change(ctx, held, wanted))
}

// take returns nil if another node holds the bot.
func (b *Bots) take(account string, bot Bot) (*delivery.Outbox, error) {
	if locked, err := b.node.Store.TryLock("bot " + account); !locked {
		return nil, err
	}
	outbox := delivery.NewForCluster(b.node.Store.Deliveries, b.node.log, b.Fetch, b.node.hasLease)
	outbox.SetRoutes([]delivery.Route{bot.Route})
	if err := outbox.Start(); err != nil {
		return nil, err
	}
	b.mu.Lock()
	b.held[account] = outbox
	b.mu.Unlock()
	b.enqueue(store.Change{}) // for the messages that were stored during the start
	return outbox, nil
}

// change gives up the leaving bots, after they have sent until ctx is done. It then connects exactly the wanted links.
func (b *Bots) change(ctx context.Context, leaving map[string]*delivery.Outbox, wanted map[*channel.Link]channel.Receiver) (err error) {
	var stopping sync.WaitGroup
	for _, outbox := range leaving {
		stopping.Go(func() { outbox.Close(ctx) })
	}
	stopping.Wait()
	b.connections.Set(b.node.ctx, wanted)
	for account := range leaving {
		b.mu.Lock()
		delete(b.held, account)
		b.mu.Unlock()
		err = errors.Join(err, b.node.Store.Unlock("bot "+account))
	}
	return err
}

// Close keeps delivering until no message is due or ctx is done, and then gives up the bots.
func (b *Bots) Close(ctx context.Context) {
	b.reconciling.Lock()
	defer b.reconciling.Unlock()
	_, held := b.snapshot()
	b.closed = true
	_ = b.change(ctx, held, nil) // a lock that is left ends with the lease
}

// Post implements runner.Outbox. If another node holds the bot, the commit has notified that node.
func (b *Bots) Post(m run.Message) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for account, outbox := range b.held {
		if m.To.Account == account || m.To.Account == "" && m.To.Channel == b.configured[account].Name {
			outbox.Post(m)
		}
	}
}

// Resend sends a dead, held or unknown delivery again.
func (b *Bots) Resend(id string) error {
	_, err := b.node.Store.Deliveries.Reopen(id)
	b.enqueue(store.Change{Kind: store.MessageStored, ID: id})
	return err
}

// Preview implements runner.Outbox.
func (b *Bots) Preview(runID, text, activity string) {
	if p := (store.Preview{Run: runID, Text: text, Activity: activity}); !b.show(p) {
		b.previews.write(p)
	}
}

// show reports whether one of this node's bots has the preview's live message.
func (b *Bots) show(p store.Preview) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, outbox := range b.held {
		if outbox.IsStreaming(p.Run) {
			outbox.Preview(p.Run, p.Text, p.Activity)
			return true
		}
	}
	return false
}

func (b *Bots) enqueue(c store.Change) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.held) > 0 {
		b.toLoad = append(b.toLoad, c)
		signal(b.changed)
	}
}

// loadLoop passes what other nodes have stored to this node's bots, in the order in which it was stored.
func (b *Bots) loadLoop() {
	for {
		select {
		case <-b.changed:
		case <-b.node.ctx.Done():
			return
		}
		b.mu.Lock()
		changes, outboxes := b.toLoad, slices.Collect(maps.Values(b.held))
		b.toLoad = nil
		b.mu.Unlock()
		for _, c := range changes {
			if err := b.load(c, outboxes); err != nil && !errors.Is(err, errs.ErrNotFound) && b.node.sleep(heartbeatInterval) {
				b.node.log.Error("cannot read the messages of other nodes, and will try again", "error", err)
				b.enqueue(store.Change{})
				break
			}
		}
	}
}

func (b *Bots) load(c store.Change, outboxes []*delivery.Outbox) (err error) {
	switch c.Kind {
	case store.PreviewStored:
		if p, err := b.node.Store.Preview(c.ID); err == nil { // a preview may be missed
			b.show(p)
		}
	case store.MessageStored:
		d, err := b.node.Store.Deliveries.Get(c.ID)
		for i := 0; err == nil && i < len(outboxes); i++ {
			err = outboxes[i].Load(d)
		}
		return err
	default:
		for _, outbox := range outboxes {
			err = errors.Join(err, outbox.LoadPending())
		}
	}
	return err
}

// Health returns the state of a bot's connection, and the name of the node that holds the bot, if any.
func (b *Bots) Health(account string) (health channel.Health, node string) {
	if health, held := b.healths()[account]; held {
		return health, b.node.name
	}
	for _, p := range b.node.Peers() {
		if health, held := p.Bots[account]; held && p.ID != b.node.Store.ID {
			if p.Late {
				health.Connected, health.Problem = false, "its node is silent"
			}
			return health, p.Name
		}
	}
	return channel.Health{Since: time.Now(), Problem: "no node holds it"}, ""
}

func (b *Bots) healths() map[string]channel.Health {
	healths := map[string]channel.Health{}
	configured, held := b.snapshot()
	for account := range held {
		if link := configured[account].Link; link != nil {
			health := link.Health()
			health.Problem = b.Mask(health.Problem)
			healths[account] = health
		}
	}
	return healths
}
