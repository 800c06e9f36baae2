package cluster

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"errand/internal/channel"
	"errand/internal/core/run"
	"errand/internal/engine/delivery"
	"errand/internal/storage/blob"
)

const botRole = "bot"

// A Bot is a channel in this node's config, with the receiver of its incoming messages.
type Bot struct {
	delivery.Route
	Receiver channel.Receiver
}

// Bots ensures that one node connects each bot and delivers its messages. It implements runner.Outbox.
type Bots struct {
	node     *Node
	files    *blob.Store
	mask     func(string) string
	posts    topic[post]
	previews *previewSender
	// forwarding is a semaphore for the callbacks that are being forwarded to another node.
	forwarding chan struct{}

	// openCtx ends when Close is called. drainCtx ends when the time for sending due messages is over.
	openCtx, drainCtx       context.Context
	cancelOpen, cancelDrain context.CancelFunc
	connected               sync.WaitGroup

	mu         sync.Mutex
	configured map[string]Bot // by account
	held       map[string]*botWorker
}

// A post announces a committed message. To is the bot's account if known, or else the channel's name.
type post struct {
	ID string `json:"id"`
	To string `json:"to"`
}

// NewBots registers the bot role on a node. mask hides secrets in the health that the node reports.
func NewBots(n *Node, files *blob.Store, mask func(string) string) *Bots {
	b := &Bots{node: n, files: files, mask: mask, held: map[string]*botWorker{}, forwarding: make(chan struct{}, maxForwarding)}
	b.openCtx, b.cancelOpen = context.WithCancel(n.ctx)
	b.drainCtx, b.cancelDrain = context.WithCancel(n.ctx)
	b.posts = newTopic(n.bus, "post", b.handlePost)
	b.previews = &previewSender{topic: newTopic(n.bus, "preview", func(p preview) { b.handlePreview(p) }), latest: map[string]preview{}}
	n.assignments.roles[botRole] = b
	n.members.addReporter(b.addStatus)
	return b
}

// Configure replaces the bots that this node can connect.
func (b *Bots) Configure(bots []Bot) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.configured = map[string]Bot{}
	for _, bot := range bots {
		b.configured[bot.Link.Account()] = bot
	}
	for account := range b.held {
		b.node.assignments.notify(assignmentKey(botRole, account))
	}
}

// Close keeps delivering until no message is due or ctx is done, and then disconnects the bots.
func (b *Bots) Close(ctx context.Context) {
	b.mu.Lock()
	b.cancelOpen()
	b.mu.Unlock()
	defer context.AfterFunc(ctx, b.cancelDrain)()
	b.connected.Wait()
}

// Post implements runner.Outbox.
func (b *Bots) Post(m run.Message) { b.posts.publish(post{m.ID, cmp.Or(m.To.Account, m.To.Channel)}) }

// Resend sends a dead, held or unknown delivery again.
func (b *Bots) Resend(id string) error {
	reopened, err := b.node.Store.Deliveries.Reopen(id)
	if err == nil {
		b.Post(reopened.Message)
	}
	return err
}

// Preview implements runner.Outbox.
func (b *Bots) Preview(runID, text, activity string) {
	if p := (preview{runID, text, activity}); !b.handlePreview(p) {
		b.previews.send(p)
	}
}

func (b *Bots) handlePost(p post) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for account, w := range b.held {
		if p.To == account || p.To == b.configured[account].Name {
			w.mailbox.post(p.ID)
		}
	}
}

// handlePreview passes a preview to this node's bots, and reports whether one of them has the live message.
func (b *Bots) handlePreview(p preview) (found bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, w := range b.held {
		found = w.preview(p) || found
	}
	return found
}

// Health returns the state of a bot's connection, and the name of the node that holds the bot, if any.
func (b *Bots) Health(account string) (health channel.Health, node string) {
	var own Status
	b.addStatus(&own)
	if health, held := own.Bots[account]; held {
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
	return channel.Health{Since: b.node.members.ownStatus().Since, Problem: "no node holds it"}, ""
}

func (b *Bots) addStatus(status *Status) {
	b.mu.Lock()
	defer b.mu.Unlock()
	status.Accounts, status.Bots = slices.Collect(maps.Keys(b.configured)), map[string]channel.Health{}
	for account := range b.held {
		if bot, ok := b.configured[account]; ok {
			health := bot.Link.Health()
			health.Problem = b.mask(health.Problem)
			status.Bots[account] = health
		}
	}
}

func (b *Bots) find(account string) (Bot, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	bot, ok := b.configured[account]
	return bot, ok
}

func (*Bots) isSuitable(account string, p Peer) bool { return slices.Contains(p.Accounts, account) }

func (b *Bots) unassigned() []string {
	var own Status
	b.addStatus(&own)
	return slices.DeleteFunc(own.Accounts, func(account string) bool {
		return b.node.anyPeer(func(p Peer) bool { _, held := p.Bots[account]; return held })
	})
}

func (b *Bots) newWorker(account string, notified <-chan struct{}) worker {
	n := b.node
	outbox := delivery.NewForCluster(n.Store.Deliveries, n.log, b.files.Fetch, n.lease.valid)
	return &botWorker{Bots: b, account: account, notified: notified, outbox: outbox, mailbox: mailbox{arrived: make(chan struct{}, 1), previews: map[string]preview{}}}
}
