package domain

import (
	"time"

	"errand/internal/core/run"
)

// A DeliveryState says how far a Delivery has come.
type DeliveryState string

// The states of a delivery. The last four are final.
const (
	DeliveryLive     DeliveryState = "live"     // its run has not yet given it its text
	DeliveryDue      DeliveryState = "due"      // on its way
	DeliveryAccepted DeliveryState = "accepted" // the platform confirmed one copy of every part
	DeliveryUnknown  DeliveryState = "unknown"  // some part was written and never confirmed
	DeliveryHeld     DeliveryState = "held"     // likewise, and left to a person
	DeliveryDead     DeliveryState = "dead"     // refused for good
)

// A Delivery is a message that Errand owes, or owed, to a chat.
type Delivery struct {
	run.Message
	State          DeliveryState
	Created, Ended time.Time
	Error          string
	Progress       DeliveryProgress
}

// DeliveryProgress is what must outlive a crash for a delivery to be neither lost nor doubled. It is stored
// before the attempt that it describes, so the zero value stands for a first attempt.
type DeliveryProgress struct {
	// Bubble counts the bubbles before the current one, and so gives that one its key. Ref is the
	// platform's id for it, and Opened is when its key was first used, if later than the delivery was made.
	Bubble   int       `json:"bubble,omitempty"`
	Ref      string    `json:"ref,omitempty"`
	OpenedAt time.Time `json:"opened,omitzero"`
	// OrphanPlaceholders counts the placeholders that may have been posted without their Ref being stored.
	OrphanPlaceholders int `json:"strays,omitempty"`
	// Rotating means that the bubble is being closed without the answer, and takes no other text.
	Rotating bool `json:"retiring,omitempty"`
	// NoBubbles means that the rest goes by plain sends, and Plain that this part goes unformatted.
	NoBubbles bool `json:"no_bubbles,omitempty"`
	Plain     bool `json:"plain,omitempty"`

	// FileRefused says why a notice goes in the place of the file.
	FileRefused string `json:"file_refused,omitempty"`

	// Part counts the parts of the text that are settled.
	Part int `json:"part,omitempty"`
	// Idle means that no attempt at this part is under way, and none is unconfirmed.
	Idle bool `json:"resting,omitempty"`
	// PossibleCopies counts the routes that were given up and may each have shown this part.
	PossibleCopies int `json:"copies,omitempty"`
	// Outage means that the platform has answered with a 5xx or failed a ping while this part was pending.
	Outage bool `json:"outage,omitempty"`
	// UnknownReason says why a settled part may have been shown twice or never.
	UnknownReason string `json:"doubt,omitempty"`
}
