package delivery

import (
	"fmt"
	"strings"

	"errand/internal/channel"
	"errand/internal/core/domain"
)

// maxEditAttempts limits the attempts to edit a closed question, because they hold up the chat's other messages.
const maxEditAttempts = 3

// sendReplacement makes one attempt to put the message's text in place of the footer and buttons of an earlier
// message. The chat loses nothing if that fails, because a late answer is refused. So it is never a failed delivery.
func (m *pendingMessage) sendReplacement() {
	o, r := m.queue.outbox, m.queue.route
	earlier, err := o.store.Get(m.Replaces)
	if ref := earlier.Progress.SentRef; err == nil && ref != "" && r.EditsSent {
		content := channel.Content{Markdown: replaceFooter(earlier, m.Text, r.Limits)}
		_, err = r.Link.Stream(o.ctx, channel.Frame{
			Post: channel.Post{To: earlier.To.Address, Key: fmt.Sprintf("%s-0", m.ID), Retry: m.failures > 0, Content: content},
			Ref:  ref, Body: content.Markdown, Done: true,
		})
	}
	if err != nil && (o.ctx.Err() != nil || reasonOf(err) == channel.Unavailable && m.failures < maxEditAttempts-1) {
		m.backOff(err)
		return
	}
	if err != nil {
		o.log.Warn("a closed question keeps its buttons", "delivery", m.Replaces, "error", err)
	}
	m.finish(domain.DeliveryAccepted, "")
}

// replaceFooter returns the last part of a message with a new footer, if that fits.
func replaceFooter(d domain.Delivery, footer string, limits channel.Limits) string {
	parts := splitText(d.Text, limits)
	last := parts[len(parts)-1]
	if text := strings.TrimLeft(strings.TrimSpace(strings.TrimSuffix(last, d.Footer))+"\n\n"+footer, "\n"); limits.Size(text) <= limits.MaxSize {
		return text
	}
	return last
}
