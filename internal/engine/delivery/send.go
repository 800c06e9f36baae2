package delivery

import (
	"cmp"
	"fmt"
	"time"

	"errand/internal/channel"
	"errand/internal/core/domain"
	"errand/internal/core/trace"
)

// sendNext takes the next step for a due message. A step makes one request to the platform at most.
func (m *pendingMessage) sendNext() {
	m.split()
	p, r := &m.Progress, m.queue.route
	expiry, expires := m.bubbleExpiry()
	switch {
	case !m.Ended.IsZero(): // The final state could not be stored last time.
		m.finish(m.State, m.Error)
	case m.Replaces != "" && (r.EditsSent || !m.OrText):
		m.sendReplacement()
	case p.Part >= len(m.parts):
		m.finishAfterLastPart()
	case expires && !time.Now().Before(expiry), p.Rotating:
		m.rotateBubble()
	case p.PossibleCopies > 0 && r.HoldUnconfirmed:
		m.finish(domain.DeliveryHeld, "a send was not confirmed, and on_unknown is hold")
	case p.PossibleCopies > 1:
		m.finishPart("neither a send nor its one repeat was confirmed")
	case m.needsPing():
		if err := m.ping(); err != nil {
			m.handleFailure(err, false)
		}
	case m.needsPlaceholder() || m.needsPlaceholderAfterOutage():
		m.sendPlaceholder()
	default:
		m.sendPart()
	}
}

// sendPlaceholder makes one attempt to open a bubble for a due message.
func (m *pendingMessage) sendPlaceholder() {
	// After an outage this attempt is stored as idle, so that resume does not count it as a copy of the text.
	m.Progress.Idle = m.Progress.Outage
	text, plain := m.opening()
	attempted, err := m.sendFrame(channel.Content{Markdown: text, Plain: plain}, "", false)
	if err != nil {
		m.handleFailure(err, true)
	} else if attempted {
		m.Progress.Idle = false // The text is sent next, and this way it needs no further commit.
		m.save()
	}
}

// sendPart makes one attempt to send the current part. It uses a bubble if that attempt can be retried safely,
// and a new message otherwise.
func (m *pendingMessage) sendPart() {
	p, content := &m.Progress, m.content()
	inBubble := m.bubble.mayExist || m.canStream() && m.queue.route.KeyedStreams
	wasIdle := p.Idle
	p.Idle = false
	var attempted bool
	var err error
	if inBubble {
		attempted, err = m.sendFrame(content, content.Markdown, true)
	} else {
		attempted, err = m.sendNewMessage(content)
	}
	switch {
	case !attempted:
		p.Idle = wasIdle
	case err == nil && p.PossibleCopies > 0:
		m.finishPart("a send was not confirmed, so it was repeated once, with a label")
	case err == nil:
		m.finishPart("")
	case channel.IsRefusal(err):
		m.handleFailure(err, inBubble)
	case inBubble || m.hasKey():
		m.textUnconfirmed = true
		m.handleFailure(err, inBubble)
	default:
		p.PossibleCopies++
		m.handleFailure(err, inBubble)
	}
}

// sendNewMessage is like sendFrame, but sends the current part without a bubble.
func (m *pendingMessage) sendNewMessage(content channel.Content) (attempted bool, err error) {
	if !m.reserveSend(m.hasKey() && !m.textUnconfirmed) || !m.save() {
		return false, nil
	}
	receipt, err := m.queue.route.Link.Send(m.queue.outbox.ctx, channel.Post{
		To: m.To.Address, Key: fmt.Sprintf("%s-p%d", m.ID, m.Progress.Bubble), Retry: m.textUnconfirmed || m.Progress.PossibleCopies > 0,
		Content: content, File: m.file(),
	})
	if err == nil && m.Footer != "" {
		m.Progress.Ref = receipt.Ref // finishPart keeps it
	}
	m.recordOutcome(err)
	return true, err
}

// finishPart moves to the next part. unknownReason is set if the part may have been shown twice or not at all.
func (m *pendingMessage) finishPart(unknownReason string) {
	p := &m.Progress
	var sentRef string
	if m.Footer != "" && m.queue.route.EditsSent {
		sentRef = p.Ref
	}
	m.textUnconfirmed = false
	m.dropBubble()
	*p = domain.DeliveryProgress{
		Part: p.Part + 1, Idle: true, UnknownReason: cmp.Or(p.UnknownReason, unknownReason),
		Bubble: p.Bubble, NoBubbles: p.NoBubbles, FileRefused: p.FileRefused, SentRef: sentRef,
	}
	m.failures, m.Error = 0, ""
	if p.Part < len(m.parts) {
		m.save()
	} else {
		m.finishAfterLastPart() // This is not left to the next step, which may have to wait for a connection.
	}
}

func (m *pendingMessage) finishAfterLastPart() {
	switch p := &m.Progress; {
	case p.FileRefused != "" && !m.OrText:
		m.finish(domain.DeliveryDead, p.FileRefused)
	case p.UnknownReason != "":
		m.finish(domain.DeliveryUnknown, p.UnknownReason)
	default:
		m.finish(domain.DeliveryAccepted, "")
	}
}

// finish stores the delivery's final state. The message stays in its queue until that has succeeded.
func (m *pendingMessage) finish(state domain.DeliveryState, reason string) {
	m.State, m.Error, m.Ended = state, reason, time.Now()
	var events []trace.Event
	if m.Replaces == "" || m.OrText {
		events = append(events, m.newEvent(trace.DeliveryEnded, state, reason))
	}
	if !m.save(events...) {
		return
	}
	if state != domain.DeliveryAccepted {
		m.queue.outbox.log.Warn("a message may not have arrived", "delivery", m.ID, "to", m.To, "state", state, "error", reason)
	}
	m.queue.removeFinished(m)
}
