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

// historyPage is how many turns are fetched at a time.
const historyPage = 50

// A conversation is a thread in which the person writes. Its history comes page by page, as it is scrolled to.
type conversation struct {
	*thread
	composer *composer
	name     string
	// answerer gets the next message. With chosen, the server has yet to hear of that.
	answerer string
	chosen   bool

	// older is the cursor of the next page, if more is set. toStart fetches them all.
	older                  string
	more, loading, toStart bool
	// used means that it has had a run.
	used bool
	// outbox has the messages that the server has yet to take. The first is on its way.
	outbox []*letter
}

// A letter is a message that has been written.
type letter struct {
	draft
	turn    *transcript.Turn
	abandon context.CancelFunc
	// regretted means that its run is to be stopped as soon as there is one.
	regretted bool
}

// openConversation starts with the given answerer, or with the one that the conversation has.
func openConversation(s *session, composer *composer, name, answerer string) *conversation {
	c := &conversation{thread: newThread(s), composer: composer, name: name, answerer: answerer, chosen: answerer != ""}
	c.refresh()
	c.loadPage()
	return c
}

// refresh learns who answers.
func (c *conversation) refresh() {
	request(c.ctx, c.session, func(api *client.Client) (client.Conversation, error) { return api.Conversation(c.ctx, c.name) },
		func(stored client.Conversation) {
			if !c.chosen {
				c.answerer = stored.Answerer
			}
		})
}

// loadAhead fetches older turns before they come into view.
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
	},
		func(page client.Page[client.Run], err error) {
			if c.loading = false; err != nil {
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
		if turn.Attach(run.Files); run.Settled() && run.Status != "interrupted" {
			turn.Settle(run)
		} else {
			c.follow(turn)
			c.mentionIfIdle(turn)
		}
	}
	if slices.Reverse(prompts); c.older == "" {
		c.composer.Recall(prompts)
	}
	if c.older, c.more = page.Next, page.Next != ""; c.toStart {
		c.ToStart()
	}
}

// mentionIfIdle explains a run that nothing drives: a command's own server takes up no earlier work.
func (c *conversation) mentionIfIdle(turn *transcript.Turn) {
	if run := turn.Run; run.Status == "running" || run.Status == "queued" {
		request(c.ctx, c.session, func(api *client.Client) (client.Status, error) { return api.Status(c.ctx) }, func(status client.Status) {
			if !status.Serving && run.Created.Before(status.Since) {
				turn.Note("interrupted", "This was left unfinished. It goes on under `errand serve`, or Esc stops it.")
			}
		})
	}
}

// say shows a message at once, and sends it after those before it.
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

// deliver sends the next message. It waits for the first page of history, which could else have it too.
// A message outlives the thread, so that changing conversations loses none.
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
	if c.chosen = false; err != nil {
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
	if c.follow(l.turn); l.regretted {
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

// interrupt stops the turn at work, or else the message on its way, and reports whether there was one.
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
