package tui

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"errand/internal/client"
	"errand/internal/client/tui/transcript"
)

// historyPageSize is how many turns are fetched at a time.
const historyPageSize = 50

// Every newRunsInterval, the latest newRunsPageSize runs are checked for those that were started elsewhere.
const (
	newRunsInterval = 2 * time.Second
	newRunsPageSize = 5
)

// A conversation is a runView that the user can send messages to. Its history is loaded page by page as the
// user scrolls up.
type conversation struct {
	*runView
	composer *composer
	name     string
	// answerer is the agent or flow that gets the next message. answererPending means that the server has not
	// been told about that choice yet.
	answerer        string
	answererPending bool

	// nextCursor selects the next older page, if hasMore is set. loadAll loads pages until the first turn.
	nextCursor                string
	hasMore, loading, loadAll bool
	// shown holds the ids of the runs in the transcript.
	shown map[string]bool
	// outbox holds the messages that the server has not accepted yet. The first one is being sent.
	outbox []*outgoingMessage
}

// An outgoingMessage is a message that waits in the outbox.
type outgoingMessage struct {
	draft
	turn   *transcript.Turn
	cancel context.CancelFunc
	// stopWhenStarted means that the user pressed Esc before the message's run existed.
	stopWhenStarted bool
}

// openConversation opens a conversation. If answerer is empty, the conversation keeps its current answerer.
func openConversation(s *session, composer *composer, name, answerer string) *conversation {
	c := &conversation{runView: newRunView(s), composer: composer, name: name, answerer: answerer, answererPending: answerer != ""}
	c.shown, composer.loadCommands = map[string]bool{}, c.loadCommands
	c.loadAnswerer()
	c.loadCommands()
	c.loadPage()
	return c
}

func (c *conversation) loadCommands() {
	answerer := c.answerer
	request(c.ctx, c.session, func(api *client.Client) ([]client.Command, error) {
		return client.Collect(api.CommandsIn(c.ctx, c.name, answerer))
	}, c.composer.setCommands)
}

// watchNewRuns shows the runs that start without a message from here: from a chat, or by the agent itself.
func (c *conversation) watchNewRuns() {
	c.after(newRunsInterval, func() {
		requestWithError(c.ctx, c.session, func(api *client.Client) (client.Page[client.Run], error) {
			return api.History(c.ctx, c.name, "", newRunsPageSize)
		}, func(page client.Page[client.Run], _ error) { // After an error the page is empty.
			for _, run := range slices.Backward(page.Items) {
				if !c.shown[run.ID] && len(c.outbox) == 0 { // It may belong to a message in the outbox.
					c.showRun(c.Append(transcript.Prompt(run)), run)
				}
			}
			c.watchNewRuns()
		})
	})
}

// loadAnswerer asks the server which agent or flow answers.
func (c *conversation) loadAnswerer() {
	request(c.ctx, c.session, func(api *client.Client) (client.Conversation, error) { return api.Conversation(c.ctx, c.name) },
		func(stored client.Conversation) {
			if !c.answererPending {
				c.answerer = stored.Answerer
			}
		})
}

// prefetch loads older turns before they become visible.
func (c *conversation) prefetch() {
	if c.hasMore && !c.loading && (c.loadAll || c.NearStart()) {
		c.loadPage()
	}
}

func (c *conversation) loadPage() {
	cursor := c.nextCursor
	c.loading, c.hasMore = true, false
	requestWithError(c.ctx, c.session, func(api *client.Client) (client.Page[client.Run], error) {
		return api.History(c.ctx, c.name, cursor, historyPageSize)
	}, func(page client.Page[client.Run], err error) {
		c.loading = false
		if err != nil {
			c.showError(err)
			return
		}
		if cursor == "" {
			c.watchNewRuns()
		}
		c.showPage(page)
		c.sendNext()
	})
}

func (c *conversation) showPage(page client.Page[client.Run]) {
	var prompts []string
	for _, run := range page.Items {
		c.showRun(c.Prepend(transcript.Prompt(run)), run)
		prompts = append(prompts, run.Prompt)
	}
	slices.Reverse(prompts)
	if c.nextCursor == "" {
		c.composer.PrependHistory(prompts)
	}
	c.nextCursor, c.hasMore = page.Next, page.Next != ""
	if c.loadAll {
		c.ScrollToStart()
	}
}

func (c *conversation) showRun(turn *transcript.Turn, run client.Run) {
	turn.Run, c.shown[run.ID] = run, true
	turn.AddFiles(run.Files)
	if run.Settled() && run.Status != "interrupted" {
		turn.Finish(run)
	} else {
		c.follow(turn)
		c.warnIfStalled(turn)
	}
}

// warnIfStalled adds a note to an unfinished run that no server is working on. An embedded server does not
// resume earlier runs.
func (c *conversation) warnIfStalled(turn *transcript.Turn) {
	if run := turn.Run; run.Status == "running" || run.Status == "queued" {
		request(c.ctx, c.session, func(api *client.Client) (client.Status, error) { return api.Status(c.ctx) }, func(status client.Status) {
			if !status.Serving && run.Created.Before(status.Since) {
				stop := "Esc"
				if run.Background {
					stop = "`/stop " + run.ID + "`"
				}
				turn.AddNote("interrupted", "This was left unfinished. It goes on under `errand serve`, or "+stop+" stops it.")
			}
		})
	}
}

// send shows a message at once, and adds it to the outbox.
func (c *conversation) send(d draft) {
	outgoing := &outgoingMessage{draft: d, turn: c.Append(d.text)}
	outgoing.turn.AddFiles(baseNames(d.paths))
	c.outbox, c.loadAll = append(c.outbox, outgoing), false
	c.ScrollToEnd()
	c.sendNext()
}

// sendNext sends the first message in the outbox. It waits for the first page of history, which could
// otherwise contain the message too. Sending continues after the view is closed, so switching conversations
// loses no message.
func (c *conversation) sendNext() {
	if len(c.outbox) == 0 || c.outbox[0].cancel != nil || c.loading && c.nextCursor == "" {
		return
	}
	outgoing, message := c.outbox[0], client.Message{Text: c.outbox[0].text}
	if c.answererPending {
		message.Agent = c.answerer
	}
	var ctx context.Context
	ctx, outgoing.cancel = context.WithCancel(c.session.ctx)
	c.start(func() tea.Msg {
		outcome, err := c.conn.PostMessage(ctx, c.name, message, outgoing.paths)
		return callback(func() {
			outgoing.cancel()
			c.outbox = c.outbox[1:]
			c.handleSent(outgoing, outcome, err)
			c.sendNext()
		})
	})
}

func (c *conversation) handleSent(outgoing *outgoingMessage, outcome client.Outcome, err error) {
	c.answererPending = false
	if err != nil {
		c.handleSendError(outgoing, err)
		c.loadAnswerer()
		return
	}
	if outcome.Reply != "" {
		outgoing.turn.AddReply(outcome.Reply)
	}
	if outcome.Run == nil {
		c.loadAnswerer()
		c.followInterrupted()
		return
	}
	outgoing.turn.Run, c.shown[outcome.Run.ID] = *outcome.Run, true
	c.follow(outgoing.turn)
	if outgoing.stopWhenStarted && !outcome.Run.Background {
		c.stop(outgoing.turn)
	}
}

func (c *conversation) handleSendError(outgoing *outgoingMessage, err error) {
	if errors.Is(err, context.Canceled) {
		outgoing.turn.AddNote("", "Given up, with no word from the server.")
	} else {
		outgoing.turn.AddNote("failed", "Not sent: "+err.Error())
	}
	c.composer.restore(outgoing.draft)
}

// stoppable returns the turn that Esc stops, or nil. A flow that was started by /run is stopped only by its id.
func (c *conversation) stoppable() *transcript.Turn {
	return firstTurn(slices.DeleteFunc(slices.Clone(c.active), func(turn *transcript.Turn) bool { return turn.Run.Background }))
}

// interrupt stops the current turn, or else the message that is being sent. It returns false if there is
// nothing to stop.
func (c *conversation) interrupt() bool {
	switch turn := c.stoppable(); {
	case len(c.outbox) > 0 && c.conn.Disconnected() && c.outbox[0].cancel != nil:
		c.outbox[0].cancel()
	case turn != nil && (turn.Run.Flow == "" || len(c.outbox) == 0):
		c.stop(turn)
	case len(c.outbox) > 0:
		c.outbox[0].stopWhenStarted = true
	default:
		return false
	}
	return true
}

func (c *conversation) title() string { return cmp.Or(c.answerer, "…") + " · " + c.name }

func (c *conversation) result() (result Result) {
	if len(c.shown) > 0 {
		result.Conversation = c.name
	}
	for _, turn := range c.active {
		result.Unfinished = append(result.Unfinished, turn.Run)
	}
	for _, outgoing := range c.outbox {
		result.Unsent = append(result.Unsent, outgoing.text)
	}
	return result
}
