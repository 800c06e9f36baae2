package chat

import (
	"maps"
	"sync"
	"time"

	"errand/internal/channel"
	"errand/internal/core/errs"
	"errand/internal/core/run"
	"errand/internal/engine/runner"
	"errand/internal/text/markdown"
)

// A chat app cuts a long paste into several messages, and does not mark the last. So the run of a message that is
// nearly as long as the limit waits a moment, and the sender's next message continues it.

const (
	pasteWait = 2 * time.Second
	// maxCommandLength is the length of the longest text that counts as a command while a paste is open, in bytes.
	maxCommandLength = 100
)

// A paste is a long text whose next part may still come.
type paste struct {
	run   string
	until time.Time
	// separator replaces the white space that the app removed at the cut.
	separator string
}

// pastes holds the open paste of each sender in each chat.
type pastes struct {
	mu   sync.Mutex
	open map[[2]string]paste
}

// pasteHold returns how long a message's run waits for a further part. Apps cut at a line's end near the limit.
func (b *Bot) pasteHold(m channel.Message) time.Duration {
	if limit := b.channel.Limits().PasteLimit; limit > 0 && m.Edits == "" && markdown.UTF16Len(m.Text) >= limit*3/4 {
		return pasteWait
	}
	return 0
}

// openPaste records that m is the latest part of a run's text.
func (b *Bot) openPaste(m channel.Message, runID string) {
	next := paste{run: runID, until: time.Now().Add(pasteWait), separator: "\n"}
	if markdown.UTF16Len(m.Text) == b.channel.Limits().PasteLimit {
		next.separator = ""
	}
	b.pastes.mu.Lock()
	defer b.pastes.mu.Unlock()
	if b.pastes.open == nil {
		b.pastes.open = map[[2]string]paste{}
	}
	maps.DeleteFunc(b.pastes.open, func(_ [2]string, p paste) bool { return time.Now().After(p.until) })
	b.pastes.open[[2]string{m.ReplyTo.Chat, m.Sender}] = next
}

// continuePaste adds m to the sender's open paste, and reports whether it did. In a group, only the first part
// mentions the bot.
func (b *Bot) continuePaste(m channel.Message, key string) (continued bool, err error) {
	sender := [2]string{m.ReplyTo.Chat, m.Sender}
	b.pastes.mu.Lock()
	open := b.pastes.open[sender]
	b.pastes.mu.Unlock()
	if time.Now().After(open.until) || m.Text == "" || m.Edits != "" || len(m.Attachments) > 0 {
		return false, nil
	}
	if cmd, _ := parseCommand(m.Text); cmd != nil && len(m.Text) <= maxCommandLength {
		return false, nil
	}
	if _, repeat, err := b.deps.Inbox.Lookup(key); repeat || err != nil {
		return true, err
	}
	r, err := b.deps.Runs.Get(open.run)
	if err != nil || len(r.Text())+len(m.Text) >= runner.MaxPrompt {
		return false, err
	}
	hold := b.pasteHold(m)
	if err = b.deps.Runner.Amend(open.run, run.Amend{Key: key, Text: open.separator + m.Text, Continues: true, Hold: hold}); err != nil {
		if errs.IsRefusal(err) {
			err = nil
		}
		return false, err
	}
	if hold > 0 {
		b.openPaste(m, open.run)
		return true, nil
	}
	b.pastes.mu.Lock()
	defer b.pastes.mu.Unlock()
	delete(b.pastes.open, sender)
	return true, nil
}
