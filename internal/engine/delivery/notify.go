package delivery

import (
	"cmp"
	"strings"
	"time"

	"errand/internal/text/markdown"
	"errand/internal/text/redact"
)

// On most platforms only a new message notifies, and the notification shows the text that the message had at
// first. This file makes sure that a person who has looked away hears of a result, and sees how it begins.

const (
	// watchTime is how long a person is assumed to keep looking at a bubble.
	watchTime = 20 * time.Second
	// firstWordsLength is how many characters of a text open its bubble.
	firstWordsLength = 120
)

// needsNewBubble reports whether a message that has just become due must leave its bubble in order to notify. An
// agent is blocked until its question is answered, so a question always does.
func (m *pendingMessage) needsNewBubble(now time.Time) bool {
	return m.queue.route.SilentEdits && m.bubble.mayExist && m.Progress.Ref != "" && (m.Asks || m.overtaken || now.Sub(m.openedAt()) >= watchTime)
}

// leaveBubble makes a due message discard its bubble. The bubbles of the chat's live messages are then above it,
// so their answers must move too, to stay in order. The caller holds Outbox.mu.
func (m *pendingMessage) leaveBubble() {
	m.Progress.Rotating = true
	for _, other := range m.queue.messages {
		other.overtaken = other.overtaken || other.Live && other.To.Thread == m.To.Thread && other.bubble.mayExist
	}
}

// opening returns the text that opens a bubble for a due message, before the whole text is edited in. If that
// frame is not confirmed it may stay in the chat, so it never looks complete.
func (m *pendingMessage) opening() (text string, plain bool) {
	if r := m.queue.route; !r.SilentEdits || m.Progress.Outage || m.Progress.OrphanPlaceholders > 0 {
		return cmp.Or(r.Placeholder, fallbackPlaceholder), false
	}
	text = m.content().Markdown
	if m.Progress.Part == 0 && m.Folded > 0 && m.Folded < len(m.Text) { // The result comes after what may be folded.
		text = markdown.FormulasAsCode(redact.Truncate(m.Text[m.Folded:], 20*firstWordsLength))
	}
	text, _ = markdown.Entities(text)
	return strings.TrimSuffix(redact.Excerpt(text, firstWordsLength), "…") + " …", true
}
