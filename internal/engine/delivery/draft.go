package delivery

import (
	"cmp"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"errand/internal/channel"
	"errand/internal/text/markdown"
)

const (
	// footerSize is the space that a draft keeps free for the status lines below its text.
	footerSize        = 512
	maxActivityLength = 80
	// unfinishedSuffix ends a draft that opens a bubble without a key or a placeholder. If that draft is never
	// confirmed it stays in the chat, where it must not look like the complete answer.
	unfinishedSuffix = "\n\n…"
	// On a metered platform, each draft waits twice as long as the one before, within these bounds.
	minMeteredInterval, maxMeteredInterval = 2 * time.Second, 5 * time.Minute
)

// needsDraft reports whether a live message has something new to show.
func (m *pendingMessage) needsDraft() bool {
	return m.latest.dirty && !m.latest.due && !m.draftsDisabled && !m.queue.route.NoDrafts && !m.Progress.Rotating && m.canStream()
}

// nextDraftAt returns the earliest time for the next draft. The first frame and the first words do not wait.
func (m *pendingMessage) nextDraftAt() time.Time {
	if m.bubble.lastDraft == "" || !m.bubble.showsAnswer && !isBlank(m.latest.text) {
		return time.Time{}
	}
	r, last := m.queue.route, m.queue.lastFrameAt
	wanted := r.DraftInterval
	if wanted == 0 && r.Metered && !strings.HasSuffix(m.bubble.lastDraft, r.Phrases.Queued) {
		wanted = min(max(last.Sub(m.openedAt()), minMeteredInterval), maxMeteredInterval)
	}
	if m.To.Group {
		return last.Add(max(wanted, r.GroupFrameInterval))
	}
	return last.Add(max(wanted, r.FrameInterval))
}

// sendDraft shows a run's preview. A draft that fails is replaced by a later one, because only the closing
// frame has to arrive.
func (m *pendingMessage) sendDraft(preview runUpdate) {
	r := m.queue.route
	text, body := m.draftText(preview)
	complete := true // Whether this frame shows all that the preview has.
	if m.needsPlaceholder() && text != "" {
		text, body, complete = r.Placeholder, "", isBlank(preview.text) && preview.activity == ""
	}
	repeat := !m.repeatDraftAt.IsZero() && !time.Now().Before(m.repeatDraftAt)
	if repeat {
		m.repeatDraftAt = time.Time{}
	}
	if text == "" || text == m.bubble.lastDraft && !repeat {
		return
	}
	if m.needsPing() {
		if err := m.ping(); err != nil {
			m.scheduleRetry(err)
			m.save()
		}
		m.markDirty()
		return
	}
	if !m.bubble.mayExist && !r.KeyedStreams && r.Placeholder == "" {
		text += unfinishedSuffix
	}
	attempted, err := m.sendFrame(channel.Content{Markdown: text, Plain: m.plainDrafts}, body, false)
	switch reason := reasonOf(err); {
	case !attempted:
	case err == nil:
		m.repeatDraftAt = time.Time{}
		if r.ProgressDelay > 0 && preview.activity != "" && text != m.bubble.lastDraft {
			m.repeatDraftAt = time.Now().Add(r.ProgressDelay)
		}
		m.bubble.lastDraft, m.bubble.showsAnswer = text, complete && !isBlank(preview.text)
	case isBubbleRefusal(reason):
		m.dropRefusedBubble(reason)
	case reason == channel.Unavailable:
		m.scheduleRetry(err)
	case reason == channel.BadMarkup && !m.plainDrafts:
		m.plainDrafts = true
	default:
		m.draftsDisabled, m.Progress.NoBubbles = true, !m.bubble.mayExist
	}
	if !attempted || err != nil || !complete {
		m.markDirty()
	}
	if attempted {
		m.save()
	}
}

// markDirty makes the queue send the latest preview again.
func (m *pendingMessage) markDirty() {
	m.queue.outbox.mu.Lock()
	defer m.queue.outbox.mu.Unlock()
	m.latest.dirty = true
}

// draftText returns as much of the answer as fits in one message, followed by a line about the current
// activity. body is the answer's share of text. If there is nothing to show, the first bubble gets the
// placeholder, and a later bubble is not opened.
func (m *pendingMessage) draftText(preview runUpdate) (text, body string) {
	r := m.queue.route
	if !isBlank(preview.text) {
		shown := min(len(preview.text), r.MaxSize*utf8.UTFMax) // The rest cannot fit, so it is not parsed.
		preview.text = markdown.FormulasAsCode(preview.text[:shown]) + preview.text[shown:]
		first, complete := markdown.FirstPart(preview.text, r.MaxSize-footerSize, r.Size)
		text, body = first, first
		if !complete {
			remaining := utf8.RuneCountInString(preview.text[min(len(first), len(preview.text)):])
			text += "\n\n" + fmt.Sprintf(r.Phrases.MoreCharacters, remaining)
		}
	}
	switch {
	case preview.activity == r.Phrases.Queued: // This line is the body too, because a platform that only appends shows only the body.
		return "⏳ " + preview.activity, "⏳ " + preview.activity
	case !isBlank(preview.activity):
		activity := markdown.InlineCode(fmt.Sprintf("%.*s", maxActivityLength, strings.TrimSpace(preview.activity)))
		return strings.TrimPrefix(text+"\n\n⏳ "+activity, "\n\n"), body
	case m.Progress.Bubble > 0 && !m.bubble.mayExist:
		return text, body
	}
	return cmp.Or(text, r.Placeholder), body
}
