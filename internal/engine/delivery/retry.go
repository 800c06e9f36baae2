package delivery

import (
	"errors"
	"time"

	"errand/internal/channel"
	"errand/internal/core/domain"
	"errand/internal/core/trace"
)

const (
	initialBackoff = 500 * time.Millisecond
	// serverErrorBackoff replaces initialBackoff after a 5xx to a new message, where each retry could leave
	// another placeholder in the chat.
	serverErrorBackoff = 3 * time.Second
	maxBackoff         = time.Minute
	// retryTimeout is how long a part is retried before its delivery fails.
	retryTimeout = 24 * time.Hour
)

// handleFailure decides what happens to a due message after a failed attempt: a retry, a fallback or the end.
func (m *pendingMessage) handleFailure(err error, inBubble bool) {
	p, current, reason := &m.Progress, m.currentPart(), reasonOf(err)
	temporary := reason == channel.Unavailable
	var events []trace.Event
	switch {
	case temporary && (m.failures == 0 || time.Since(m.failingSince) < retryTimeout):
		if m.failures == 0 {
			events = append(events, m.newEvent(trace.DeliveryDelayed, "", err.Error()))
		}
		m.Error = err.Error()
		m.scheduleRetry(err)
	case !temporary && current.buttons != nil && current.standalone:
		m.finishPart("") // The buttons are optional, because the text before them says what to type.
		return
	case !p.Plain && (reason == channel.BadMarkup || reason == channel.Rejected && current.buttons != nil):
		p.Plain = true
	case inBubble && isBubbleRefusal(reason):
		m.dropRefusedBubble(reason)
	case inBubble && !temporary: // Fall back to a new message, and close the bubble first if that is safe.
		p.NoBubbles, p.Rotating = true, m.bubble.mayExist && !m.textUnconfirmed
		if !p.Rotating {
			m.dropBubble()
		}
	case m.textUnconfirmed || p.PossibleCopies > 0:
		m.finish(domain.DeliveryUnknown, "a send was not confirmed, and then: "+err.Error())
		return
	case !temporary && current.file != nil: // Send a notice instead of the file.
		p.FileRefused, m.parts = err.Error(), nil
		m.dropBubble()
	default:
		m.finish(domain.DeliveryDead, err.Error())
		return
	}
	p.Idle = !m.textUnconfirmed
	m.save(events...)
}

// scheduleRetry backs off, but not past the time at which the bubble must be closed.
func (m *pendingMessage) scheduleRetry(err error) {
	m.backOff(err)
	if expiry, expires := m.bubbleExpiry(); expires && time.Now().Before(expiry) && expiry.Before(m.retryAt) {
		m.retryAt = expiry
	}
}

// backOff delays the message's next attempt, twice as long after each failure. If the platform asked for a
// wait, the whole chat waits for that time instead.
func (m *pendingMessage) backOff(err error) {
	now, delay := time.Now(), initialBackoff
	if m.failures == 0 {
		m.failingSince = now
	}
	if channel.IsServerError(err) && !m.bubble.mayExist && !m.textUnconfirmed {
		delay = serverErrorBackoff
	}
	m.retryAt = now.Add(min(delay<<min(m.failures, 10), maxBackoff))
	m.failures++
	if wait := channel.RetryAfter(err); wait > 0 {
		m.queue.pausedUntil = now.Add(wait)
		m.retryAt = m.queue.pausedUntil
	}
}

// reasonOf returns why an attempt was refused. An unconfirmed attempt counts as Unavailable.
func reasonOf(err error) channel.Reason {
	if refusal, ok := errors.AsType[*channel.Refusal](err); ok {
		return refusal.Reason
	}
	return channel.Unavailable
}

func isBubbleRefusal(reason channel.Reason) bool {
	return reason == channel.BubbleGone || reason == channel.ReplyGone
}
