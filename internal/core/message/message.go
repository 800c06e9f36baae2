// Package message defines the parts of a chat message that runs store and channels send.
package message

// An Address is where a message goes.
type Address struct {
	// Chat is a group's id or, for a direct chat, the id of the person. An address that somebody
	// typed has only this field, for either kind of chat.
	Chat   string `json:"chat"`
	Thread string `json:"thread,omitempty"`
	Group  bool   `json:"group,omitempty"`
	// Reply is the adapter's data for answering one inbound message. It is empty except in a reply.
	Reply string `json:"reply,omitempty"`
}

// An Attachment is a received file that is still on the platform. Only Ref can be trusted: the other
// fields come from the sender, and may be empty.
type Attachment struct {
	// Ref is the adapter's data for downloading the file.
	Ref       string `json:"ref"`
	Name      string `json:"name,omitempty"`
	MediaType string `json:"media_type,omitempty"`
	Size      int64  `json:"size,omitempty"`
	// Voice marks a voice message. Quoted means that it is someone else's, which the sender quoted or forwarded.
	Voice  bool `json:"voice,omitempty"`
	Quoted bool `json:"quoted,omitempty"`
}

// The limits on buttons.
const (
	MaxButtons = 5  // on one message
	MaxLabel   = 20 // characters
)

// A Button is shown with a message. Each click arrives as a new message from the person who clicked,
// in the button's chat and thread.
type Button struct {
	// Label is plain text of at most MaxLabel characters. Value is at most 64 bytes of ASCII.
	Label string `json:"label"`
	Value string `json:"value"`
}

// A File is a local file to send. It is not empty, and fits the platform's size limit.
type File struct {
	// Name has no path separator or control character.
	Name      string `json:"name"`
	MediaType string `json:"media_type"`
	Path      string `json:"path"`
	Size      int64  `json:"size"`
}
