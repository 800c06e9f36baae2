package delivery

import (
	"cmp"
	"strings"
	"time"

	"errand/internal/core/domain"
	"errand/internal/core/run"
	"errand/internal/core/trace"
)

// A pendingMessage is an unfinished delivery and its state in memory. Only its queue's goroutine uses it,
// except for the latest field, which Outbox.mu guards.
type pendingMessage struct {
	domain.Delivery
	queue  *chatQueue
	latest runUpdate
	parts  []part
	// savedProgress is the Progress that the store has.
	savedProgress domain.DeliveryProgress

	// needsResume is set on a message that was loaded at startup, until resume has run.
	needsResume bool
	// maybeInFlight means that the previous process may have been sending this message when it stopped.
	maybeInFlight bool

	bubble bubbleState
	// textUnconfirmed means that the current part may have arrived, as a closing frame or as a message with
	// a key. The same request can be retried without a second copy.
	textUnconfirmed bool
	// overtaken means that an earlier message has moved below this one's bubble.
	overtaken bool
	// refusedBubbles counts the bubbles that were refused since a bubble last accepted more than a placeholder
	// or a first draft.
	refusedBubbles int

	// lastDraftAt is when the message last had its turn for a draft.
	lastDraftAt time.Time
	// repeatDraftAt is when the last draft must be sent again. See channel.Limits.ProgressDelay.
	repeatDraftAt time.Time
	// draftsDisabled and plainDrafts are set when the platform refuses a draft or its formatting.
	draftsDisabled, plainDrafts bool

	// failures counts the consecutive failed attempts.
	failures              int
	failingSince, retryAt time.Time
	// pinged means that a ping has succeeded since the last attempt.
	pinged bool
}

// A runUpdate is the latest content from a run: a preview or, if due is set, the final text.
type runUpdate struct {
	text, activity string
	extras         run.Extras
	// dirty means that the preview has changed since the last draft.
	dirty bool
	due   bool
}

// refresh brings the message up to date before the queue chooses a step. The caller holds Outbox.mu.
func (m *pendingMessage) refresh(now time.Time) {
	if m.needsResume {
		m.resume()
	}
	if m.Live && m.latest.due {
		m.Live, m.Text, m.Extras = false, m.latest.text, m.latest.extras
		m.retryAt, m.failures = time.Time{}, 0
		if m.needsNewBubble(now) {
			m.leaveBubble()
		}
	}
	if m.retryMayDuplicate(now) {
		m.dropBubble()
		m.Progress.Idle = !m.Live
	}
}

// hasKey reports whether the platform removes duplicates of the current part when it is sent as a new message.
func (m *pendingMessage) hasKey() bool {
	r := m.queue.route
	return r.KeyTTL > 0 && (m.currentPart().file == nil || r.KeyedFiles)
}

// retryMayDuplicate reports whether an attempt is unconfirmed and the platform has forgotten its key. A retry with
// that key could then show a second copy.
func (m *pendingMessage) retryMayDuplicate(now time.Time) bool {
	ttl := m.queue.route.KeyTTL
	return ttl > 0 && (m.bubble.mayExist || m.textUnconfirmed) && m.Progress.Ref == "" && now.Sub(m.openedAt()) >= ttl
}

// openedAt returns when the current key or bubble was first used.
func (m *pendingMessage) openedAt() time.Time { return cmp.Or(m.Progress.OpenedAt, m.Created) }

// save stores the progress if it has changed, and the events. If that fails, the message backs off and save
// returns false.
func (m *pendingMessage) save(events ...trace.Event) bool {
	if m.Progress == m.savedProgress && len(events) == 0 && m.Ended.IsZero() {
		return true
	}
	o := m.queue.outbox
	if err := o.store.Save(m.Delivery, events...); err != nil {
		if m.failures == 0 {
			o.log.Error("a message is held up until its progress can be stored", "delivery", m.ID, "error", err)
		}
		m.backOff(err)
		return false
	}
	m.savedProgress = m.Progress
	return true
}

func (m *pendingMessage) newEvent(kind trace.Type, state domain.DeliveryState, reason string) trace.Event {
	return trace.Event{At: time.Now(), Type: kind, Detail: trace.Detail{ID: m.ID, To: m.To.String(), Status: string(state), Error: reason}}
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }
