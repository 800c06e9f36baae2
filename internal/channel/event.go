package channel

import "context"

// An Event is something that has happened on a platform, such as a failed build.
type Event struct {
	// ID is the same whenever, and by whichever way, the event arrives again.
	ID string
	// Name is the platform's name for this kind of event, and Payload is its JSON.
	Name    string
	Payload []byte
	// Repository and Chat are what the event is about. Either may be empty.
	Repository, Chat string
	// Sender is who caused the event. It is set only for the kinds of event that a stranger can cause.
	Sender string
	// Authors wrote the texts in the Payload, such as the issue that Sender has given a label.
	Authors []string
}

// An EventSource is a Channel that reports events besides messages.
type EventSource interface {
	// SetEventReceiver is called once, before Listen.
	SetEventReceiver(EventReceiver)
	// ParseEvent reads a saved payload. It does no I/O.
	ParseEvent(name string, payload []byte) (Event, error)
}

// An EventReceiver takes the events of one channel. It is safe for concurrent use.
type EventReceiver interface {
	// Wants reports whether it is worth a request to look for events with this name. It does no I/O.
	Wants(name string) bool
	// ReceiveEvent stores an event. After an error, the event should be delivered again.
	ReceiveEvent(ctx context.Context, e Event) error
}
