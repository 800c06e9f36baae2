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
	// footRoom is kept free in a draft for the lines below its text.
	footRoom    = 512
	maxActivity = 80
	// retireTries bounds the attempts to close a bubble that the answer will not be in.
	retireTries = 6
	// unfinished ends a draft that opens a bubble with neither a key nor a placeholder. If that is never
	// confirmed it stays behind, and must not pass for the answer.
	unfinished = "\n\n…"
)

// wantsDraft reports whether a live item has something new to show.
func (d *item) wantsDraft() bool {
	return d.mail.unread && !d.mail.due && !d.muted && !d.Progress.Rotating && d.streams()
}

// nextDraft returns when the next draft may go: a first frame and the first words do not wait.
func (d *item) nextDraft() time.Time {
	if d.shown == "" || !d.worded && !isBlank(d.mail.text) {
		return time.Time{}
	}
	if d.To.Group {
		return d.lane.lastFrame.Add(d.lane.route.GroupFrameInterval)
	}
	return d.lane.lastFrame.Add(d.lane.route.FrameInterval)
}

// draft shows how far a run has come. Only the closing frame is owed, so a draft that fails is
// replaced by a later one.
func (d *item) draft(mail mailbox) {
	text, body := d.draftText(mail)
	whole := true
	if d.needsPlaceholder() && text != "" {
		text, body, whole = d.lane.route.Placeholder, "", isBlank(mail.text) && mail.activity == ""
	}
	repeat := !d.repeatAt.IsZero() && !time.Now().Before(d.repeatAt)
	if repeat {
		d.repeatAt = time.Time{}
	}
	if text == "" || text == d.shown && !repeat {
		return
	}
	if d.needsPing() {
		if err := d.ping(); err != nil {
			d.retryLater(err)
			d.save()
		}
		d.showAgain()
		return
	}
	if r := d.lane.route; !d.begun && !r.KeyedStreams && r.Placeholder == "" {
		text += unfinished
	}
	attempted, err := d.frame(channel.Content{Markdown: text, Plain: d.plainDrafts}, body, false)
	switch reason, _ := reasonOf(err); {
	case !attempted:
	case err == nil:
		d.repeatAt = time.Time{}
		if lag := d.lane.route.ProgressDelay; lag > 0 && mail.activity != "" && text != d.shown {
			d.repeatAt = time.Now().Add(lag)
		}
		d.shown, d.worded = text, whole && !isBlank(mail.text)
	case d.reroute(reason):
	case reason == channel.Unavailable:
		d.retryLater(err)
	case reason == channel.BadMarkup && !d.plainDrafts:
		d.plainDrafts = true
	default:
		d.muted, d.Progress.NoBubbles = true, !d.begun
	}
	if !attempted || err != nil || !whole {
		d.showAgain()
	}
	if attempted {
		d.save()
	}
}

func (d *item) showAgain() {
	d.lane.outbox.mu.Lock()
	defer d.lane.outbox.mu.Unlock()
	d.mail.unread = true
}

// draftText is as much of the answer as one message holds, and a line on what is going on. A later
// bubble is not opened for a placeholder alone.
func (d *item) draftText(mail mailbox) (text, body string) {
	r := d.lane.route
	if !isBlank(mail.text) {
		head, whole := markdown.FirstPart(mail.text, r.MaxSize-footRoom, r.Size)
		if text, body = head, head; !whole {
			rest := utf8.RuneCountInString(mail.text[min(len(head), len(mail.text)):])
			text += "\n\n" + fmt.Sprintf(r.Phrases.MoreToCome, rest)
		}
	}
	switch {
	case mail.activity == r.Phrases.Queued: // as its body too, since a platform that appends shows no other line
		return "⏳ " + mail.activity, "⏳ " + mail.activity
	case !isBlank(mail.activity):
		activity := markdown.InlineCode(fmt.Sprintf("%.*s", maxActivity, strings.TrimSpace(mail.activity)))
		return strings.TrimPrefix(text+"\n\n⏳ "+activity, "\n\n"), body
	case d.Progress.Bubble > 0 && !d.begun:
		return text, body
	}
	return cmp.Or(text, r.Placeholder), body
}

// retire closes a bubble that is about to expire. It is closed on a notice and the whole text moves
// on to the next, so that no half of an answer stays behind to be contradicted.
func (d *item) retire() {
	if d.unsure {
		d.abandon()
		return
	}
	if !d.Progress.Rotating {
		d.Progress.Rotating, d.failures = true, 0
	}
	attempted, err := d.frame(channel.Content{Markdown: d.lane.route.Phrases.Continued}, "", true)
	if !attempted {
		return
	}
	if reason, _ := reasonOf(err); err != nil && reason == channel.Unavailable && d.failures < retireTries-1 {
		d.backOff(err)
		return
	}
	d.leaveBubble()
	d.Progress.Idle, d.failures = !d.Live, 0
	d.showAgain()
	d.save()
}

// abandon gives up an outlived bubble whose close was attempted, and so takes no other text. The same
// closing frame goes once more, lest the bubble stay open, but by now a receipt proves nothing.
func (d *item) abandon() {
	if content := d.content(); content.Markdown != "" {
		if attempted, _ := d.frame(content, content.Markdown, true); !attempted {
			return
		}
	}
	d.leaveBubble()
	d.Progress.Idle = true
	d.save()
}
