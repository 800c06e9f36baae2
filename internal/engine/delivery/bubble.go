package delivery

import (
	"cmp"
	"fmt"
	"time"

	"errand/internal/channel"
)

const (
	// maxOrphanPlaceholders is how many unconfirmed placeholders a message may leave in the chat. After that
	// it is sent without a bubble.
	maxOrphanPlaceholders = 2
	// maxRotateAttempts limits the attempts to close an expiring bubble, which will not hold the answer.
	maxRotateAttempts = 6
	// maxDiscardTime limits the attempts to discard a bubble, which hold up the answer.
	maxDiscardTime = time.Hour
)

// bubbleState is what this process knows about a message's current bubble.
type bubbleState struct {
	// mayExist means that a frame was confirmed, or that an unconfirmed frame can be found again by its key.
	mayExist           bool
	lastFrameConfirmed bool
	lastDraft          string
	// showsAnswer means that the last draft had some of the answer's text.
	showsAnswer bool
}

// canStream reports whether the current part may use a bubble.
func (m *pendingMessage) canStream() bool {
	r := m.queue.route
	return r.Link.CanStream() && !m.Progress.NoBubbles && (m.To.Reply != "" || !r.StreamsNeedReply) && !m.currentPart().standalone
}

// needsPlaceholder reports whether a placeholder must open the bubble before any text is sent. Once the
// bubble's id is stored, the text is an edit. Without keys, only an edit can be retried safely. On a
// metered platform that is not worth the calls.
func (m *pendingMessage) needsPlaceholder() bool {
	r := m.queue.route
	return m.canStream() && !m.bubble.mayExist && !r.KeyedStreams && r.Placeholder != "" && m.Run != "" && (m.Live || r.KeyTTL == 0 && !r.Metered)
}

// bubbleExpiry returns when the current bubble must be closed, if the platform's bubbles expire.
func (m *pendingMessage) bubbleExpiry() (expiry time.Time, expires bool) {
	ttl := m.queue.route.StreamTTL
	return m.openedAt().Add(ttl), m.bubble.mayExist && ttl > 0
}

// sendFrame makes one attempt to update the current bubble, or to open it. It first stores the progress that
// resume needs after a crash. It makes no attempt if that fails, or if the rate limit is reached.
func (m *pendingMessage) sendFrame(content channel.Content, body string, done bool) (attempted bool, err error) {
	p, r, b := &m.Progress, m.queue.route, &m.bubble
	if !b.mayExist && !m.reserveSend(true) || !m.save() {
		return false, nil
	}
	receipt, err := r.Link.Stream(m.queue.outbox.ctx, channel.Frame{
		Post: channel.Post{To: m.To.Address, Key: fmt.Sprintf("%s-%d", m.ID, p.Bubble), Retry: b.mayExist && !b.lastFrameConfirmed, Content: content},
		Ref:  p.Ref, Body: body, Done: done, Discard: m.isDiscarding(),
	})
	m.queue.lastFrameAt, b.lastFrameConfirmed = time.Now(), err == nil
	m.recordOutcome(err)
	switch {
	case err == nil:
		if b.mayExist || done {
			m.refusedBubbles = 0
		}
		b.mayExist, m.failures, p.Ref = true, 0, cmp.Or(p.Ref, receipt.Ref)
	case channel.IsRefusal(err) || b.mayExist:
	case r.KeyedStreams:
		b.mayExist = true
	case !channel.IsServerError(err): // Giving up on bubbles during an outage would put the text at risk.
		m.countOrphanPlaceholder()
	}
	return true, err
}

// countOrphanPlaceholder records that a placeholder may be in the chat although its id is unknown.
func (m *pendingMessage) countOrphanPlaceholder() {
	m.Progress.OrphanPlaceholders++
	m.Progress.NoBubbles = m.Progress.OrphanPlaceholders >= maxOrphanPlaceholders
}

// dropBubble makes the next attempt send a new chat message. If the old one may show the text, PossibleCopies grows.
func (m *pendingMessage) dropBubble() {
	p := &m.Progress
	if m.textUnconfirmed {
		p.PossibleCopies++
	}
	p.Bubble, p.Ref, p.OpenedAt, p.Rotating = p.Bubble+1, "", time.Time{}, false
	m.bubble, m.textUnconfirmed = bubbleState{}, false
}

// dropRefusedBubble handles a refusal that is about the bubble and not about the text. The message continues
// in a new bubble, or without bubbles.
func (m *pendingMessage) dropRefusedBubble(reason channel.Reason) {
	m.refusedBubbles++
	m.Progress.NoBubbles = reason == channel.ReplyGone || m.refusedBubbles > 1
	m.dropBubble()
}

// isDiscarding reports whether the bubble is being removed, so that the final text can follow as a new message.
func (m *pendingMessage) isDiscarding() bool {
	return m.Progress.Rotating && !m.Live && m.queue.route.SilentEdits
}

// rotateBubble closes a bubble that is about to expire, or that cannot notify. The bubble ends with a notice and the
// whole text moves to a new bubble, so the chat is not left with half of an answer that may still change.
func (m *pendingMessage) rotateBubble() {
	if m.textUnconfirmed {
		m.closeUnconfirmedBubble()
		return
	}
	if !m.Progress.Rotating {
		m.Progress.Rotating, m.failures = true, 0
	}
	notice := m.queue.route.Phrases.Continued
	if m.isDiscarding() {
		notice = m.queue.route.Phrases.SeeBelow
	}
	attempted, err := m.sendFrame(channel.Content{Markdown: notice}, "", true)
	if !attempted {
		return
	}
	// A bubble that is left behind may show the whole answer as a draft, so discarding it outlasts an outage.
	mayRetry := m.failures < maxRotateAttempts-1 || m.isDiscarding() && time.Since(m.failingSince) < maxDiscardTime
	if err != nil && reasonOf(err) == channel.Unavailable && mayRetry {
		m.Error = err.Error()
		m.backOff(err)
		return
	}
	m.dropBubble()
	m.Progress.Idle, m.failures = !m.Live, 0
	m.markDirty()
	m.save()
}

// closeUnconfirmedBubble handles an expired bubble that may already show the answer, and so must not get a
// notice. It repeats the closing frame so that the bubble does not stay open. It ignores the result, because
// a platform may confirm a frame for an expired bubble without showing it.
func (m *pendingMessage) closeUnconfirmedBubble() {
	if content := m.content(); content.Markdown != "" {
		if attempted, _ := m.sendFrame(content, content.Markdown, true); !attempted {
			return
		}
	}
	m.dropBubble()
	m.Progress.Idle = true
	m.save()
}
