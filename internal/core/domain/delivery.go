package domain

import (
	"time"

	"errand/internal/core/run"
)

// A DeliveryState is the state of a Delivery.
type DeliveryState string

// The states of a delivery. The last four are final.
const (
	DeliveryLive     DeliveryState = "live"     // shows progress, and has no final text yet
	DeliveryDue      DeliveryState = "due"      // waiting to be sent, or being sent
	DeliveryAccepted DeliveryState = "accepted" // the platform confirmed one copy of every part
	DeliveryUnknown  DeliveryState = "unknown"  // some part was written and never confirmed
	DeliveryHeld     DeliveryState = "held"     // unconfirmed too, and a person must decide
	DeliveryDead     DeliveryState = "dead"     // permanently refused
)

// A Delivery is a message for a chat, with the state of sending it.
type Delivery struct {
	run.Message
	State          DeliveryState
	Created, Ended time.Time
	Error          string
	Progress       DeliveryProgress
}

// DeliveryProgress is the state that must survive a crash, so that a message is neither lost nor sent twice.
// It is stored before the attempt that it describes, so the zero value means a first attempt.
type DeliveryProgress struct {
	// Bubble numbers the current bubble (a chat message that is edited in place) from 0, and is part of its
	// key. Ref is the platform's id for the bubble. OpenedAt is when its key was first used, if that was
	// after the delivery was created.
	Bubble   int       `json:"bubble,omitempty"`
	Ref      string    `json:"ref,omitempty"`
	OpenedAt time.Time `json:"opened,omitzero"`
	// OrphanPlaceholders counts the placeholders that may have been posted without their Ref being stored.
	OrphanPlaceholders int `json:"strays,omitempty"`
	// Rotating means that the bubble is being closed without the answer, and accepts no other text.
	Rotating bool `json:"retiring,omitempty"`
	// NoBubbles means that the remaining parts are sent as ordinary messages. Plain means that the current
	// part is sent without formatting.
	NoBubbles bool `json:"no_bubbles,omitempty"`
	Plain     bool `json:"plain,omitempty"`

	// FileRefused says why a notice is sent instead of the file.
	FileRefused string `json:"file_refused,omitempty"`

	// SentRef is the Ref of the last finished part of a message with a Footer.
	SentRef string `json:"sent_ref,omitempty"`

	// Part counts the parts of the text that are finished.
	Part int `json:"part,omitempty"`
	// Idle means that no attempt to send the current part is running or unconfirmed.
	Idle bool `json:"resting,omitempty"`
	// PossibleCopies counts the abandoned ways of sending that may each have shown the current part.
	PossibleCopies int `json:"copies,omitempty"`
	// Outage means that the platform has answered with a 5xx or failed a ping while this part was pending.
	Outage bool `json:"outage,omitempty"`
	// UnknownReason says why a finished part may have been shown twice or not at all.
	UnknownReason string `json:"doubt,omitempty"`
}
