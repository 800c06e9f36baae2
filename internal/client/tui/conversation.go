package tui

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"

	tea "charm.land/bubbletea/v2"

	"errand/internal/client"
	"errand/internal/client/tui/transcript"
)

// historyPageSize is how many turns are fetched at a time.
const historyPage = 50

// A conversation is a runView that the user can send messages to. Its history is loaded page by page as the
// user scrolls up.
type conversation struct {
	*thread
	composer *composer
	name     string
	// answerer is the agent or flow that gets the next message. answererPending means that the server has not
	// been told about that choice yet.
	answerer string
	chosen   bool

	// nextCursor selects the next older page, if hasMore is set. loadAll loads pages until the first turn.
	older                  string
	more, loading, toStart bool
	// hasRuns means that the conversation has at least one run.
	used bool
	// outbox holds the messages that the server has not accepted yet. The first one is being sent.
	outbox []*letter
}

// An outgoingMessage is a message that waits in the outbox.
type letter struct {
	draft
	turn    *transcript.Turn
	abandon context.CancelFunc
	// stopWhenStarted means that the user pressed Esc before the message's run existed.
	regretted bool
}

// openConversation opens a conversation. If answerer is empty, the conversation keeps its current answerer.
func openConversation(s *session, composer *composer, name, answerer string) *conversation {
	c := &conversation{thread: newThread(s), composer: composer, name: name, answerer: answerer, chosen: answerer != ""}
	c.refresh()
	c.loadPage()
	return c
}

// loadAnswerer asks the server which agent or flow answers.
func (c *conversation) refresh() {
	request(c.ctx, c.session, func(api *client.Client) (client.Conversation, error) { return api.Conversation(c.ctx, c.name) },
		func(stored client.Conversation) {
			if !c.chosen {
				c.answerer = stored.Answerer
			}
		})
}

// prefetch loads older turns before they become visible.
func (c *conversation) loadAhead() {
	if c.more && !c.loading && (c.toStart || c.NearStart()) {
		c.loadPage()
	}
}

func (c *conversation) loadPage() {
	cursor := c.older
	c.loading, c.more = true, false
	attempt(c.ctx, c.session, func(api *client.Client) (client.Page[client.Run], error) {
		return api.History(c.ctx, c.name, cursor, historyPage)
	}, func(page client.Page[client.Run], err error) {
		c.loading = false
		if err != nil {
			c.complain(err)
			return
		}
		c.showPage(page)
		c.deliver()
	})
}

func (c *conversation) showPage(page client.Page[client.Run]) {
	var prompts []string
	for _, run := range page.Items {
		turn := c.Prepend(transcript.Prompt(run))
		turn.Run, c.used, prompts = run, true, append(prompts, run.Prompt)
		turn.Attach(run.Files)
		if run.Settled() && run.Status != "interrupted" {
			turn.Settle(run)
		} else {
			c.follow(turn)
			c.mentionIfIdle(turn)
		}
	}
	slices.Reverse(prompts)
	if c.older == "" {
		c.composer.Recall(prompts)
	}
	c.older, c.more = page.Next, page.Next != ""
	if c.toStart {
		c.ToStart()
	}
}

// warnIfStalled adds a note to an unfinished run that no server is working on. An embedded server does not
// resume earlier runs.
func (c *conversation) mentionIfIdle(turn *transcript.Turn) {
	if run := turn.Run; run.Status == "running" || run.Status == "queued" {
		request(c.ctx, c.session, func(api *client.Client) (client.Status, error) { return api.Status(c.ctx) }, func(status client.Status) {
			if !status.Serving && run.Created.Before(status.Since) {
				turn.Note("interrupted", "This was left unfinished. It goes on under `errand serve`, or Esc stops it.")
			}
		})
	}
}

// send shows a message at once, and adds it to the outbox.
func (c *conversation) say(d draft) {
	l := &letter{draft: d, turn: c.Append(d.text)}
	var names []string
	for _, path := range d.paths {
		names = append(names, filepath.Base(path))
	}
	l.turn.Attach(names)
	c.outbox, c.toStart = append(c.outbox, l), false
	c.ToEnd()
	c.deliver()
}

// sendNext sends the first message in the outbox. It waits for the first page of history, which could
// otherwise contain the message too. Sending continues after the view is closed, so switching conversations
// loses no message.
func (c *conversation) deliver() {
	if len(c.outbox) == 0 || c.outbox[0].abandon != nil || c.loading && c.older == "" {
		return
	}
	l, message := c.outbox[0], client.Message{Text: c.outbox[0].text}
	if c.chosen {
		message.Agent = c.answerer
	}
	var ctx context.Context
	ctx, l.abandon = context.WithCancel(c.session.ctx)
	c.start(func() tea.Msg {
		outcome, err := c.link.Say(ctx, c.name, message, l.paths)
		return callback(func() {
			l.abandon()
			c.outbox = c.outbox[1:]
			c.delivered(l, outcome, err)
			c.deliver()
		})
	})
}

func (c *conversation) delivered(l *letter, outcome client.Outcome, err error) {
	c.chosen = false
	if err != nil {
		c.giveBack(l, err)
		c.refresh()
		return
	}
	if outcome.Reply != "" {
		l.turn.Reply(outcome.Reply)
	}
	if outcome.Run == nil {
		c.refresh()
		c.revive()
		return
	}
	l.turn.Run, c.used = *outcome.Run, true
	c.follow(l.turn)
	if l.regretted {
		c.stop(l.turn)
	}
}

func (c *conversation) giveBack(l *letter, err error) {
	if errors.Is(err, context.Canceled) {
		l.turn.Note("", "Given up, with no word from the server.")
	} else {
		l.turn.Note("failed", "Not sent: "+err.Error())
	}
	c.composer.restore(l.draft)
}

// interrupt stops the current turn, or else the message that is being sent. It returns false if there is
// nothing to stop.
func (c *conversation) interrupt() bool {
	switch turn := c.current(); {
	case len(c.outbox) > 0 && c.link.Away() && c.outbox[0].abandon != nil:
		c.outbox[0].abandon()
	case turn != nil && (turn.Run.Flow == "" || len(c.outbox) == 0):
		c.stop(turn)
	case len(c.outbox) > 0:
		c.outbox[0].regretted = true
	default:
		return false
	}
	return true
}

func (c *conversation) title() string { return cmp.Or(c.answerer, "…") + " · " + c.name }

func (c *conversation) parting() (p Parting) {
	if c.used {
		p.Conversation = c.name
	}
	for _, turn := range c.live {
		p.Unfinished = append(p.Unfinished, turn.Run)
	}
	for _, l := range c.outbox {
		p.Unsent = append(p.Unsent, l.text)
	}
	return p
}
